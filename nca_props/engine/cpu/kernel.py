"""The sparse step. It equals the plain step, but evaluates only the cells whose update can matter."""

from typing import NamedTuple, get_args

import numpy as np
from numba import njit

from nca_props.engine.cpu.boards import NONE, ONE, Board, bit, bounds, dilate, lowest
from nca_props.engine.cpu.network import Grid, Network, update
from nca_props.engine.cpu.simd import LANES, clip, fma, load, load_rgba, splat, splat_rgba, store, total
from nca_props.engine.keyed import absorb, at_step
from nca_props.model.arrays import Floats, Ints
from nca_props.model.rule import ALPHA, Alive

ALIVE_RULES = get_args(Alive)
BOTH, AFTER, BEFORE = map(ALIVE_RULES.index, ("both", "after", "before"))

REACH = 2
"""How far from a used cell a step can matter: one cell of perception, and one of the alive mask."""


class Law(NamedTuple):
    """Which cells update, and which are kept."""

    alive: int
    threshold: np.float32
    wraps: bool
    """Perception wraps round the canvas; `alive_wraps` says whether the mask does."""
    alive_wraps: bool
    everywhere: bool
    """Empty space does not stay empty."""
    step_size: float
    key: int
    cutoff: int
    row_offsets: Ints
    column_offsets: Ints


class Work(NamedTuple):
    """Boards and buffers. `used` covers every cell that is not zero, and `hot` is alpha above the threshold."""

    used: Board
    hot: Board
    active: Board
    after: Board
    late: Board
    spare: Board
    places: Ints
    updated: Floats
    tiles: Floats
    box: Ints
    """(top, bottom, left, right) around every cell that was used before a step."""


@njit(_nrt=False)
def advance(
    network: Network, law: Law, grid: Grid, work: Work, goal: Floats, wound: Board, start: int, sums: Floats
) -> int:
    """Take len(sums) steps in place. Returns the cell updates made, negated and less one if a value was not finite."""
    height, cost = len(law.row_offsets), 0
    top, bottom = 0, height
    for index in range(len(sums)):
        top, bottom, left, right = bounds(work.used, top, bottom)
        if not bottom and not law.everywhere:
            break
        work.box[0], work.box[1] = min(work.box[0], top), max(work.box[1], bottom)
        work.box[2], work.box[3] = min(work.box[2], left), max(work.box[3], right)
        top, bottom = top - REACH, bottom + REACH
        if law.everywhere or (law.wraps and (top < 0 or bottom > height)):
            top, bottom = 0, height
        top, bottom = max(top, 0), min(bottom, height)

        key = at_step(law.key, start + index)
        mark_active(law, work, top, bottom)
        count = 0
        for cells in (work.active, work.late):
            first, count = count, list_firing(law, key, cells, top, bottom, work.places, count)
            if not update(network, grid, work.places, first, count, law.step_size, work.tiles, work.updated):
                return -1 - cost
            if count > first or cells is work.active:
                reheat(law, grid, work, first, count, top, bottom)
            if cells is work.active:
                mark_late(law, work, top, bottom)
        cost += count
        commit(grid, work, count)
        if index == 0 and network.high - network.low < np.inf:
            clamp_rest(network, grid, work.used, top, bottom)
        erase_dead(law, grid, work, top, bottom)
        score(grid, work.used, goal, wound, top, bottom, sums[index])
    return cost


@njit(_nrt=False)
def mark_active(law: Law, work: Work, top: int, bottom: int) -> None:
    """The cells whose update is always needed."""
    width = len(law.column_offsets)
    if law.everywhere:
        for y in range(top, bottom):
            for word in range(work.active.shape[1]):
                work.active[y, word] = ~NONE >> np.uint64(max(0, word * 64 + 64 - width))
    elif law.alive == AFTER:
        dilate(work.used, work.active, top, bottom, width, law.wraps)
    else:
        dilate(work.hot, work.active, top, bottom, width, law.alive_wraps)


@njit(_nrt=False)
def mark_late(law: Law, work: Work, top: int, bottom: int) -> None:
    """The other cells whose update has turned out to matter.

    Under BOTH, a dead cell is erased whatever it does, but by firing it can save a living neighbour that has no other
    support. Under AFTER, an empty cell beside new life keeps its update.
    """
    words = work.late.shape[1]
    if law.alive == BOTH:
        for y in range(top, bottom):
            for word in range(words):
                work.spare[y, word] = work.active[y, word] & ~work.after[y, word]
        dilate(work.spare, work.late, top, bottom, len(law.column_offsets), law.alive_wraps)
    for y in range(top, bottom):
        for word in range(words):
            wanted = work.late[y, word] if law.alive == BOTH else work.after[y, word] if law.alive == AFTER else NONE
            work.late[y, word] = wanted & ~work.active[y, word]


@njit(_nrt=False)
def list_firing(law: Law, key: int, board: Board, top: int, bottom: int, places: Ints, count: int) -> int:
    for y in range(top, bottom):
        row_key = absorb(key, law.row_offsets[y])
        for word in range(board.shape[1]):
            bits = board[y, word]
            while bits:
                x = lowest(word, bits)
                bits &= bits - ONE
                # Writing every cell and counting only some avoids a branch that no processor can predict.
                places[np.uint64(count), 0], places[np.uint64(count), 1] = y, x
                count += absorb(row_key, law.column_offsets[np.uint64(x)]) < law.cutoff
    return count


@njit(_nrt=False)
def reheat(law: Law, grid: Grid, work: Work, first: int, last: int, top: int, bottom: int) -> None:
    """Bring `hot`, and `after` with it, up to date with the updates first to last."""
    for i in range(first, last):
        y, x = work.places[i, 0], work.places[i, 1]
        hot = work.updated[i * grid.depth + ALPHA] > law.threshold
        work.hot[y, x >> 6] = work.hot[y, x >> 6] & ~bit(x) | bit(x) * np.uint64(hot)
    dilate(work.hot, work.after, top, bottom, len(law.column_offsets), law.alive_wraps)


@njit(_nrt=False)
def commit(grid: Grid, work: Work, count: int) -> None:
    for i in range(count):
        cell = grid.rows[work.places[i, 0] + 1] + grid.columns[work.places[i, 1] + 1]
        for channel in range(0, grid.depth, LANES):
            store(grid.cells, cell + channel, load(work.updated, i * grid.depth + channel))


@njit(_nrt=False)
def clamp_rest(network: Network, grid: Grid, used: Board, top: int, bottom: int) -> None:
    """Cells that did not fire can be out of range only at the start, from the seed or from noise."""
    for y in range(top, bottom):
        for word in range(used.shape[1]):
            bits = used[y, word]
            while bits:
                cell = grid.rows[y + 1] + grid.columns[lowest(word, bits) + 1]
                bits &= bits - ONE
                for at in range(cell, cell + grid.depth, LANES):
                    store(grid.cells, at, clip(load(grid.cells, at), splat(network.low), splat(network.high)))


@njit(_nrt=False)
def erase_dead(law: Law, grid: Grid, work: Work, top: int, bottom: int) -> None:
    for y in range(top, bottom):
        for word in range(work.used.shape[1]):
            kept = touched = work.used[y, word] | work.active[y, word] | work.late[y, word]
            if law.alive in (BOTH, AFTER):
                kept &= work.after[y, word]
            if law.alive in (BOTH, BEFORE):
                kept &= work.active[y, word]
            work.used[y, word] = kept
            work.hot[y, word] &= kept
            erase(grid, y, word, touched & ~kept)


@njit(inline="always")
def erase(grid: Grid, y: int, word: int, bits: np.uint64) -> None:
    while bits:
        cell = grid.rows[y + 1] + grid.columns[lowest(word, bits) + 1]
        bits &= bits - ONE
        for at in range(cell, cell + grid.depth, LANES):
            store(grid.cells, at, splat(0))


@njit(_nrt=False)
def score(grid: Grid, used: Board, goal: Floats, wound: Board, top: int, bottom: int, sums: Floats) -> None:
    width, two = len(grid.columns) - 2, splat_rgba(2)
    for y in range(top, bottom):
        row = grid.rows[y + 1]
        for word in range(used.shape[1]):
            bits, wounded = used[y, word], wound[y, word]
            if not bits:
                continue
            excess = markings = wound_excess = splat_rgba(0)
            while bits:
                x = lowest(word, bits)
                bits &= bits - ONE
                rgba, at = load_rgba(grid.cells, row + x * grid.depth), (y * width + x) * 8
                beyond = rgba - two * load_rgba(goal, at)
                excess = fma(rgba, beyond, excess)
                markings = fma(rgba, load_rgba(goal, at + 4), markings)
                if wounded & bit(x):
                    wound_excess = fma(rgba, beyond, wound_excess)
            sums[0] += total(excess)
            sums[1] += total(markings)
            sums[2] += total(wound_excess)


@njit(_nrt=False)
def lay_out(cells: Floats, top: int, left: int, law: Law, grid: Grid, work: Work) -> bool:
    """Copy a patch onto the empty grid and mark its cells. Returns whether it is finite."""
    finite = True
    for i in range(cells.shape[0]):
        for j in range(cells.shape[1]):
            y, x = top + i, left + j
            at = grid.rows[y + 1] + grid.columns[x + 1]
            used = False
            for channel in range(cells.shape[2]):
                value = grid.cells[np.uint64(at + channel)] = cells[i, j, channel]
                used |= value != 0
                finite &= abs(value) < np.inf
            work.used[y, x >> 6] |= bit(x) * np.uint64(used)
            work.hot[y, x >> 6] |= bit(x) * np.uint64(cells[i, j, ALPHA] > law.threshold)
    return finite

"""The sparse step. It equals the program's step, but evaluates only the cells whose update can matter."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit, types

from nca_props.engine import keyed
from nca_props.engine.caching import cached
from nca_props.engine.cpu.boards import (
    ALL,
    NONE,
    ONE,
    ZERO,
    Board,
    Box,
    Span,
    bounds,
    combine,
    dilate,
    listed,
    lowest,
    mark,
)
from nca_props.engine.cpu.masks import Life
from nca_props.engine.cpu.simd import INT, LANES, LONG, Pointer, Value, emitted, fma, inner, is_zero, load, splat, store
from nca_props.engine.cpu.sums import Watch, score
from nca_props.engine.cpu.tiles import Code, Dice, Grid, Scratch, address, run
from nca_props.engine.keyed import RANGE, absorb, at_step
from nca_props.model.arrays import Ints

ROUTINE, RANDOM, RESTS, MARGIN, FIRST, WIDTH = range(6)
"""A stage: its routine for cells that fire (the next is for the others), whether firing is drawn, for how many steps
the others change, how far from the active cells it is needed, and which of the canvas's channels it writes."""

PATIENCE = 1 << 19
"""About how many cells are evaluated before the kernel returns, so that Python can notice an interrupt."""


class Law(NamedTuple):
    life: Life
    stages: Ints
    """[stages, 6]. The last gives the next state."""
    spread: int
    """How far from a used cell, or from a hot one if the others are erased, a cell is always evaluated."""
    reach: int
    """How far from a used cell a step reads or writes."""
    wraps: bool
    everywhere: bool
    """Empty space does not stay empty."""
    prunes: bool
    """A cell whose update leaves it zero is no longer used."""


class Work(NamedTuple):
    """A rollout under way."""

    grid: Grid
    dice: Dice
    scratch: Scratch
    watch: Watch
    boards: Board
    """[9, H, words], by the names below."""
    window: Box
    """What the first state fills."""
    start: int
    box: Ints
    """Around every cell that has been used."""
    cost: Ints
    """[1]: the cells that have fired."""


USED, HOT, BEFORE, AFTER, ACTIVE, CELLS, CHOSEN, FIRED, SPARE = range(9)
"""USED covers every cell that is not zero, and BEFORE and AFTER are the alive masks. A stage evaluates CELLS, of which
CHOSEN fire. FIRED has all that did in the last step."""

COMPILED = "boards", "functions", "kernel", "masks", "simd", "sums", "tiles"
SOURCES = [Path(keyed.__file__), *map(Path(__file__).with_stem, COMPILED)]


@cached(*SOURCES)
def advance(code: Code, law: Law, work: Work, first: int, last: int) -> tuple[int, Box]:
    """Take steps `first` to `last` in place. Returns the next to take, or -1 if a value was not finite, and the box
    around the used cells."""
    grid, boards, box = work.grid, work.boards, work.box
    finite, spent = first > 0 or mark_first(law.life, grid, boards, work.window), 0
    top, bottom, left, right = bounds(boards[USED], ZERO, grid.height)
    for index in range(first, last):
        if not finite or not (bottom or law.everywhere):
            break
        if spent > PATIENCE:
            return index, (top, bottom, left, right)
        box[0], box[1], box[2], box[3] = min(box[0], top), max(box[1], bottom), min(box[2], left), max(box[3], right)
        top, bottom = top - law.reach, bottom + law.reach
        if law.everywhere or (law.wraps and (top < 0 or bottom > grid.height)):
            top, bottom = 0, grid.height
        span = max(top, 0), min(bottom, grid.height), grid.width

        mark_active(law, boards, span)
        for stage in law.stages:
            count = update(code, law, stage, work, index, span)
            finite, spent = commit(law, stage, grid, work.scratch, count, boards[USED]), spent + count + 64
        erase_dead(law.life, grid, boards, span)
        if len(work.watch.sums):
            score(grid, boards[USED], work.watch, span, index)
        top, bottom, left, right = bounds(boards[USED], span[0], span[1])
    return last if finite else -1, (top, bottom, left, right)


@njit(inline="always")
def update(code: Code, law: Law, stage: Ints, work: Work, index: int, span: Span) -> int:
    """List the cells that a stage changes, and compute their results. Returns how many there are."""
    boards, life, step, final, count = work.boards, law.life, work.start + index, stage[FIRST] == 0, ZERO
    cutoff, gated = work.dice.cutoff if stage[RANDOM] else RANGE, final and life.before >= 0 and not life.erases
    dilate(boards[ACTIVE], boards[CELLS], boards[SPARE], 0 if final else stage[MARGIN], law.wraps, span)
    combine(boards[FIRED], boards[FIRED], boards[FIRED], ALL, span)
    for late in range(2 if final and life.late else 1):
        if late:
            mark_late(life, boards, span)
        choose(work.dice, step, cutoff, gated, boards, span)
        earlier = count
        for resting in range(2 if index < stage[RESTS] else 1):
            if resting:
                combine(boards[CHOSEN], boards[CELLS], boards[CHOSEN], ALL, span)
            begin, count = count, listed(boards[CHOSEN], span, work.scratch.places, count)
            run(code, stage[ROUTINE] + resting, work.grid, work.dice, step, work.scratch, begin, count)
            work.cost[0] += 0 if resting else count - begin
        if final and life.threshold < np.inf and (count > earlier or not late):
            reheat(life, work.scratch, stage[WIDTH], earlier, count, boards, span)
    return count


@inner
def mark_active(law: Law, boards: Board, span: Span) -> None:
    """The cells whose update is always needed."""
    life = law.life
    if life.before >= 0:
        dilate(boards[HOT], boards[BEFORE], boards[SPARE], life.before, life.before_wraps, span)
    if life.erases:
        combine(boards[ACTIVE], boards[BEFORE], boards[BEFORE], NONE, span)
    elif law.everywhere:
        for y in range(span[0], span[1]):
            for word in range(boards.shape[2]):
                boards[ACTIVE, y, word] = ALL >> np.uint64(max(0, word * 64 + 64 - span[2]))
    else:
        dilate(boards[USED], boards[ACTIVE], boards[SPARE], law.spread, law.wraps, span)


@inner
def mark_late(life: Life, boards: Board, span: Span) -> None:
    """The other cells whose update has turned out to matter.

    Under both masks, a dead cell is erased whatever it does, but by firing it can save a living neighbour that has no
    other support. Under the second mask alone, an empty cell beside new life keeps its update.
    """
    if life.erases:
        combine(boards[CELLS], boards[ACTIVE], boards[AFTER], ALL, span)
        dilate(boards[CELLS], boards[CELLS], boards[SPARE], life.after, life.after_wraps, span)
    combine(boards[CELLS], boards[CELLS if life.erases else AFTER], boards[ACTIVE], ALL, span)


def _firing(key: Value, columns: Pointer, first: Value, cutoff: Value) -> Value:
    """The bits of the 64 cells of a row that fire."""
    draws = absorb(key.emit("trunc", INT).splat(64), (columns + first).load(64))
    return (draws < cutoff.emit("trunc", INT).splat(64)).emit("bitcast", LONG)


firing = emitted(_firing, types.uint64)


@inner
def choose(dice: Dice, step: int, cutoff: int, gated: bool, boards: Board, span: Span) -> None:
    """Which of CELLS fire."""
    key = at_step(dice.keys[0], step)
    for y in range(span[0], span[1]):
        for word in range(boards.shape[2]):
            bits = boards[CELLS, y, word] & (boards[BEFORE, y, word] if gated else ALL)
            if bits and cutoff < RANGE:
                bits &= firing(absorb(key, dice.rows[y]), dice.columns, word * 64, cutoff)
            boards[CHOSEN, y, word] = bits
            boards[FIRED, y, word] |= bits


@inner
def reheat(life: Life, scratch: Scratch, width: int, first: int, last: int, boards: Board, span: Span) -> None:
    """Bring HOT, and AFTER with it, up to date with the results first to last."""
    for i in range(np.uint64(first), np.uint64(last)):
        hot = scratch.results[i * np.uint64(width) + np.uint64(life.channel)] > life.threshold
        mark(boards[HOT], scratch.places[i, 0], scratch.places[i, 1], hot)
    dilate(boards[HOT], boards[AFTER], boards[SPARE], life.after, life.after_wraps, span)


@inner
def commit(law: Law, stage: Ints, grid: Grid, scratch: Scratch, count: int, used: Board) -> bool:
    """Write the results to the canvas. Returns False if they are the next state, and are not all finite."""
    first, width, zero = stage[FIRST], stage[WIDTH], splat(0.0)
    poison = zero
    for i in range(count):
        y, x = scratch.places[np.uint64(i), 0], scratch.places[np.uint64(i), 1]
        cell, empty = address(grid, y, x) + first, law.prunes
        for channel in range(0, width, LANES):
            values = load(scratch.results, i * width + channel)
            store(grid.cells, cell + channel, values)
            poison, empty = fma(values, zero, poison), empty & is_zero(values)
        if not first:
            mark(used, y, x, not empty)
    return first > 0 or is_zero(poison)


@inner
def erase_dead(life: Life, grid: Grid, boards: Board, span: Span) -> None:
    for y in range(span[0], span[1]):
        for word in range(boards.shape[2]):
            kept = boards[BEFORE, y, word] if life.erases else ALL
            kept &= boards[AFTER, y, word] if life.after >= 0 else ALL
            erase(grid, y, word, boards[USED, y, word] & ~kept)
            boards[USED, y, word] &= kept
            boards[HOT, y, word] &= kept


@inner
def erase(grid: Grid, y: int, word: int, bits: np.uint64) -> None:
    while bits:
        cell = address(grid, y, lowest(word, bits))
        bits &= bits - ONE
        for at in range(cell, cell + grid.channels, LANES):
            store(grid.cells, at, splat(0.0))


@inner
def mark_first(life: Life, grid: Grid, boards: Board, window: Box) -> bool:
    """Mark the cells of a state that fills `window` of the canvas. Returns whether it is finite."""
    poison = zero = splat(0.0)
    for y in range(window[0], window[1]):
        for x in range(window[2], window[3]):
            cell, empty = address(grid, y, x), True
            for at in range(cell, cell + grid.channels, LANES):
                poison, empty = fma(load(grid.cells, at), zero, poison), empty & is_zero(load(grid.cells, at))
            mark(boards[USED], y, x, not empty)
            mark(boards[HOT], y, x, grid.cells[cell + life.channel] > life.threshold)
    return is_zero(poison)

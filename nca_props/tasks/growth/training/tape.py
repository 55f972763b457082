"""The sparse step, recorded so that it can be run backwards.

A cell that a step does not keep is zero whatever the weights are, and one that does not fire passes its gradient
straight through. So only cells that fired and were kept need the MLP's derivative.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from nca_props.engine.cpu.boards import ONE, Board, bit, lowest
from nca_props.engine.cpu.kernel import Law, Work, advance, erase
from nca_props.engine.cpu.network import Grid, Network
from nca_props.engine.cpu.simd import LANES, load, splat, store
from nca_props.model.arrays import Floats, Ints
from nca_props.tasks.growth.training.derivative import Adjoint, pull_back


class Tape(NamedTuple):
    """Room for the worst case. Pages that are never touched cost nothing."""

    used: Board
    """[steps + 1, H, words]: the cells that are not empty before each step."""
    cells: Floats
    """Their values, one step after another."""
    places: Ints
    """The cells that fired and were kept, one step after another."""
    starts: Ints
    """[steps + 1, 2]: where each step begins in `cells` and in `places`."""

    @classmethod
    def blank(cls, steps: int, grid: Grid, work: Work) -> "Tape":
        return cls(
            np.zeros((steps + 1, *work.used.shape), np.uint64),
            np.empty(steps * len(grid.cells), np.float32),
            np.empty((steps * len(work.places), 2), np.uint32),
            np.zeros((steps + 1, 2), np.int64),
        )


@njit
def record(network: Network, law: Law, grid: Grid, work: Work, goal: Floats, start: int, tape: Tape) -> bool:
    """Take the tape's steps in place. Returns whether every value was finite."""
    steps, unwounded, sums = len(tape.used) - 1, np.zeros_like(work.used), np.zeros((1, 3))
    for index in range(steps):
        copy_board(work.used, tape.used[index])
        stored, listed = transfer(grid, work.used, tape.cells, tape.starts[index, 0], True), tape.starts[index, 1]
        count = advance(network, law, grid, work, goal, unwounded, start + index, sums)
        if count < 0:
            return False
        for i in range(count):
            y, x = work.places[i, 0], work.places[i, 1]
            tape.places[listed, 0], tape.places[listed, 1] = y, x
            listed += work.used[y, x >> 6] & bit(x) != 0
        tape.starts[index + 1, 0], tape.starts[index + 1, 1] = stored, listed
    copy_board(work.used, tape.used[steps])
    return True


@njit(_nrt=False)
def rewind(
    network: Network, step_size: float, grid: Grid, slopes: Grid, work: Work, tape: Tape, adjoint: Adjoint
) -> None:
    """Add the weights' gradient to `adjoint`. `grid` holds the last state, and `slopes` the loss's gradient by it."""
    for index in range(len(tape.used) - 2, -1, -1):
        before, after = tape.used[index], tape.used[index + 1]
        places = tape.places[tape.starts[index, 1] : tape.starts[index + 1, 1]]
        if network.high - network.low < np.inf:
            stop_at_clamp(network, grid, slopes, places)
        # The cells' gradients are set aside first, since each is about to be added to by its neighbours.
        for i in range(len(places)):
            cell = grid.rows[places[i, 0] + 1] + grid.columns[places[i, 1] + 1]
            for channel in range(0, grid.depth, LANES):
                store(work.updated, i * grid.depth + channel, splat(step_size) * load(slopes.cells, cell + channel))
        clear(slopes, before, after)
        clear(grid, after, before)
        transfer(grid, before, tape.cells, tape.starts[index, 0], False)
        pull_back(network, grid, places, work.updated, slopes, adjoint)


@njit(_nrt=False)
def transfer(grid: Grid, board: Board, packed: Floats, at: int, saving: bool) -> int:
    """Copy the board's cells to `packed` from `at` on, or back. Returns where they end."""
    for y in range(len(board)):
        for word in range(board.shape[1]):
            bits = board[y, word]
            while bits:
                cell = grid.rows[y + 1] + grid.columns[lowest(word, bits) + 1]
                bits &= bits - ONE
                for channel in range(0, grid.depth, LANES):
                    if saving:
                        store(packed, at + channel, load(grid.cells, cell + channel))
                    else:
                        store(grid.cells, cell + channel, load(packed, at + channel))
                at += grid.depth
    return at


@njit(_nrt=False)
def clear(grid: Grid, board: Board, spared: Board) -> None:
    for y in range(len(board)):
        for word in range(board.shape[1]):
            erase(grid, y, word, board[y, word] & ~spared[y, word])


@njit(_nrt=False)
def stop_at_clamp(network: Network, grid: Grid, slopes: Grid, places: Ints) -> None:
    for i in range(len(places)):
        cell = grid.rows[places[i, 0] + 1] + grid.columns[places[i, 1] + 1]
        for at in range(cell, cell + grid.depth):
            if not np.float32(network.low) < grid.cells[at] < np.float32(network.high):
                slopes.cells[at] = 0


@njit(_nrt=False)
def copy_board(source: Board, copy: Board) -> None:
    for y in range(len(source)):
        for word in range(source.shape[1]):
            copy[y, word] = source[y, word]

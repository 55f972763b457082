"""The sparse step, recorded so that it can be run backwards.

A cell that a step does not keep is zero whatever the weights are, and one that does not fire passes its gradient
straight through. So only cells that fired and were kept need the MLP's derivative.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from nca_props.engine.caching import cached
from nca_props.engine.cpu.boards import NONE, ZERO, Board, combine, listed
from nca_props.engine.cpu.kernel import FIRED, SOURCES, USED, Law, Work, advance, erase
from nca_props.engine.cpu.simd import LANES, inner, load, store
from nca_props.engine.cpu.tiles import Code, Dice, Grid, Scratch, address
from nca_props.model.arrays import Floats, Ints
from nca_props.tasks.growth.training.derivative import Derivative, pull_back


class Tape(NamedTuple):
    """Room for the worst case. Pages that are never touched cost nothing."""

    used: Board
    """[steps + 1, H, words]: the cells that are not empty before each step."""
    fired: Board
    """[steps, H, words]: the cells that fired and were kept."""
    cells: Floats
    """The values of the used cells, one step after another."""
    starts: Ints
    """Where each step begins in `cells`."""

    @classmethod
    def blank(cls, steps: int, work: Work) -> "Tape":
        used, fired = np.zeros((2, steps + 1, *work.boards.shape[1:]), np.uint64)
        cells = np.empty(steps * len(work.grid.cells) // 2, np.float32)
        return cls(used, fired[:-1], cells, np.zeros(steps + 1, np.int64))


@cached(*SOURCES)
def record(code: Code, law: Law, work: Work, tape: Tape) -> bool:
    """Take the tape's steps in place. Returns whether every value was finite."""
    grid, used, span = work.grid, work.boards[USED], (ZERO, work.grid.height, work.grid.width)
    finite = advance(code, law, work, ZERO, ZERO)[0] >= 0
    combine(tape.used[0], used, used, NONE, span)
    for index in range(len(tape.fired)):
        tape.starts[index + 1] = transfer(grid, used, work.scratch.places, tape.cells, tape.starts[index], True)
        finite = finite and advance(code, law, work, index, index + 1)[0] >= 0
        combine(tape.used[index + 1], used, used, NONE, span)
        combine(tape.fired[index], used, work.boards[FIRED], NONE, span)
    return finite


@cached(*SOURCES, Path(__file__).with_name("derivative.py"))
def rewind(
    derivative: Derivative, grid: Grid, slopes: Grid, dice: Dice, scratch: Scratch, tape: Tape,
    step_size: float, low: float, high: float, gradient: Floats,
) -> None:  # fmt: skip
    """Add to the weights' gradient. `grid` holds the last state, and `slopes` the loss's gradient by it."""
    places, span = scratch.places, (ZERO, grid.height, grid.width)
    for index in range(len(tape.fired) - 1, -1, -1):
        before, after = tape.used[index], tape.used[index + 1]
        # The cells' gradients are set aside first, since each is about to be added to by its neighbours.
        for i in range(listed(tape.fired[index], span, places, ZERO)):
            cell = address(grid, places[i, 0], places[i, 1])
            for at in range(np.uint64(cell), np.uint64(cell + grid.channels)):
                slopes.cells[at] *= (low < grid.cells[at]) & (grid.cells[at] < high)
                grid.cells[at + np.uint64(grid.depth // 2)] = step_size * slopes.cells[at]
        for y in range(grid.height):
            for word in range(before.shape[1]):
                erase(slopes, y, word, before[y, word] & ~after[y, word])
                erase(grid, y, word, after[y, word] & ~before[y, word])
        transfer(grid, before, places, tape.cells, tape.starts[index], False)
        fired = places[: listed(tape.fired[index], span, places, ZERO)]
        pull_back(derivative, grid, dice, scratch, fired, slopes.cells, gradient)


@inner
def transfer(grid: Grid, board: Board, places: Ints, packed: Floats, at: int, saving: bool) -> int:
    """Copy the board's cells to `packed` from `at` on, or back. Returns where they end."""
    for i in range(listed(board, (ZERO, grid.height, grid.width), places, ZERO)):
        cell = address(grid, places[i, 0], places[i, 1])
        for channel in range(cell, cell + grid.channels, LANES):
            if saving:
                store(packed, at, load(grid.cells, channel))
            else:
                store(grid.cells, channel, load(packed, at))
            at += LANES
    return at

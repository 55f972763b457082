"""The interpreter, which runs a routine on a list of cells, one tile of them at a time.

A register holds one number for each cell of the tile, so a cell's result cannot depend on the others in it. Every
instruction names its registers in a table, which makes slicing, joining and broadcasting channels free.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba.core import cgutils

from nca_props.engine.cpu.functions import FUNCTIONS
from nca_props.engine.cpu.simd import LANES, LONG, Pointer, Value, emitted, inner, transposed
from nca_props.engine.keyed import absorb, at_step
from nca_props.model.arrays import Floats, Ints

TILE, HALVES = 2 * LANES, (0, LANES)
TALL, SHORT = 12 if LANES == 16 else 6, 4
"""Outputs of a layer that are summed at once. The tall panel's sums and inputs fill the processor's registers."""
TAPS = 4
"""Taps whose addresses are computed at once."""

OPCODES = {name: opcode for opcode, name in enumerate(FUNCTIONS)}
TALL_PANEL, SHORT_PANEL, GATHER, HASH, OUTPUT = range(-5, 0)


class Code(NamedTuple):
    instructions: Ints
    """[instructions, 4]: the opcode, a count, and where the instruction's part starts in `table` and in `weights`."""
    routines: Ints
    """Where each routine starts among the instructions, and where the last ends."""
    table: Ints
    weights: Floats


class Grid(NamedTuple):
    cells: Floats
    """[H + 1, W + 1, depth], flat. The last row and column stay zero. Fields follow the state's channels."""
    height: int
    width: int
    channels: int
    depth: int
    rows: Ints
    """[H, taps]: where the row that each tap reads starts in `cells`. So walls need no other code."""
    columns: Ints


class Dice(NamedTuple):
    """What keyed draws are made of."""

    keys: Ints
    """The fire mask's, then those of the program's draws."""
    cutoff: int
    rows: Ints
    columns: Ints
    """Offsets from the seed. These are 32 bits wide, and fill whole words of a board."""


class Scratch(NamedTuple):
    registers: Floats
    addresses: Ints
    """[taps / TAPS, TILE, TAPS]"""
    places: Ints
    """[cells, 2]: the list of cells, as rows and columns."""
    results: Floats
    """[cells, the routine's outputs], flat."""


def aligned(size: int) -> Floats:
    """Zeros that start on a cache line. Pages that are never touched cost nothing."""
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size]


@inner
def address(grid: Grid, y: int, x: int) -> int:
    return (np.int64(y) * (grid.width + 1) + np.int64(x)) * grid.depth  # type: ignore[return-value]


def _gather(
    count: Value, table: Pointer, weights: Pointer, registers: Pointer, addresses: Pointer, cells: Pointer
) -> None:
    """A depthwise filter on LANES channels. The table has the first channel, the results, and the taps."""
    channels, zero = cells + table[0], weights.load().like(0)
    with count.like(2).times([]) as half:
        sums = [zero] * LANES
        with count.times(sums) as tap:
            weight, first = (weights + tap * LANES).load(), addresses + half * (LANES * TAPS) + table[tap + 1 + LANES]
            sums[:] = [(channels + first[i * TAPS]).load().fma(weight, sum_) for i, sum_ in enumerate(sums)]
        for lane, row in enumerate(transposed(sums)):
            (registers + half * LANES + table[1 + lane]).store(row)


def _panel(height: int, count: Value, table: Pointer, weights: Pointer, registers: Pointer) -> None:
    """Some outputs of a layer. The table has the results, then where the inputs are listed. The weights have lines
    for the bias, the two ends of a clamp, and each input."""
    sums, inputs = [weights[row].splat() for row in range(height) for _ in HALVES], table + table[height]
    with count.times(sums) as i:
        halves, line = [(registers + inputs[i] + half).load() for half in HALVES], weights + (i + 3) * height
        factors = [line[row].splat() for row in range(height)]
        sums[:] = [halves[k % 2].fma(factors[k // 2], sum_) for k, sum_ in enumerate(sums)]
    for row in range(height):
        result, low, high = registers + table[row], weights[height + row].splat(), weights[2 * height + row].splat()
        for half, sum_ in zip(HALVES, sums[2 * row :], strict=False):
            (result + half).store(sum_.clamp(low, high))


def _apply(opcode: Value, count: Value, table: Pointer, registers: Pointer) -> None:
    """The table has `count` lines of operands and a result."""
    builder = opcode.builder
    done = builder.append_basic_block()
    switch = builder.switch(opcode.raw, done)
    for number, function in enumerate(FUNCTIONS.values()):
        builder.position_at_end(builder.append_basic_block())
        switch.add_case(LONG(number), builder.block)
        arity = function.__code__.co_argcount
        with cgutils.for_range(builder, count.raw) as loop:
            *operands, result = (
                registers + (table + Value(builder, loop.index) * (arity + 1))[i] for i in range(arity + 1)
            )
            result.store(function(*(operand.load(TILE) for operand in operands)))
        builder.branch(done)
    builder.position_at_end(done)


def _output(count: Value, table: Pointer, registers: Pointer, results: Pointer, first: Value) -> None:
    """Write the `count` registers in the table to `results`, cell by cell."""
    with (count >> LANES.bit_length() - 1).times([]) as chunk, count.like(2).times([]) as half:
        rows = [(registers + half * LANES + (table + chunk * LANES)[lane]).load() for lane in range(LANES)]
        for cell, vector in enumerate(transposed(rows)):
            (results + (first + half * LANES + cell) * count + chunk * LANES).store(vector)


def _locate(to: Pointer, at: Value, rows: Pointer, row: Value, columns: Pointer, column: Value) -> None:
    (to + at).store((rows + row).load(TAPS) + (columns + column).load(TAPS))


gather, apply, output, locate = emitted(_gather), emitted(_apply), emitted(_output), emitted(_locate)
tall_panel, short_panel = (emitted(partial(_panel, height)) for height in (TALL, SHORT))


@inner
def run(code: Code, routine: int, grid: Grid, dice: Dice, step: int, scratch: Scratch, first: int, last: int) -> None:
    """Write the routine's outputs for the cells at places[first:last] to the same lines of the results."""
    registers, places, taps = scratch.registers, scratch.places, grid.rows.shape[1]
    for start in range(first, last, TILE):
        for i in range(TILE):
            # A tile that is not full repeats its last cell.
            line = np.uint64(min(start + i, last - 1))
            y, x = places[line, 0], places[line, 1]
            for tap in range(0, taps, TAPS):
                locate(
                    scratch.addresses, tap * TILE + i * TAPS, grid.rows, y * taps + tap, grid.columns, x * taps + tap
                )
        for index in range(code.routines[routine], code.routines[routine + 1]):
            opcode, count = code.instructions[np.uint64(index), 0], code.instructions[np.uint64(index), 1]
            table = code.table[code.instructions[np.uint64(index), 2] :]
            weights = code.weights[code.instructions[np.uint64(index), 3] :]
            if opcode == TALL_PANEL:
                tall_panel(count, table, weights, registers)
            elif opcode == SHORT_PANEL:
                short_panel(count, table, weights, registers)
            elif opcode == GATHER:
                gather(count, table, weights, registers, scratch.addresses, grid.cells)
            elif opcode == OUTPUT:
                output(count, table, registers, scratch.results, start)
            elif opcode == HASH:
                key = at_step(dice.keys[count], step)
                for i in range(TILE):
                    line = np.uint64(min(start + i, last - 1))
                    cell = absorb(absorb(key, dice.rows[places[line, 0]]), dice.columns[places[line, 1]])
                    registers[table[0] + i] = np.uint32(cell).view(np.float32)
            else:
                apply(opcode, count, table, registers)

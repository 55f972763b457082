"""The sparse step in Triton, for a rule with one hidden layer whose cells must be alive before and after.

A program's threads share its canvas through memory, so a barrier separates each phase from the next. Canvases have one
more row and column that stay empty, as on the CPU, and cells are numbered within that.
"""

# mypy: ignore-errors
# Triton's values are typed by its compiler, which gives annotations other than tl.constexpr a meaning of their own.

from types import FunctionType

import triton
import triton.language as tl

from nca_props.engine import keyed

FIELDS = (
    "height", "width", "cells_at", "tables_at", "goal_at", "sums_at", "start", "steps", "key", "cutoff", "wraps",
    "top", "bottom", "left", "right",
)  # fmt: skip
"""A rollout's row of integers. The last four are the box around its used cells, before and after."""
FIELD_COUNT = tl.constexpr(len(FIELDS))
BOX = tl.constexpr(FIELDS.index("top"))
ALPHA = tl.constexpr(3)
REACH = tl.constexpr(2)
FAR = tl.constexpr(1 << 20)

_hashes = {"__name__": keyed.__name__, "tl": tl, "Any": tl.tensor}
for _function in (keyed.mix, keyed.absorb, keyed.at_step):
    # The same source as on the CPU, compiled so that each hash calls the compiled others.
    _hashes[_function.__name__] = triton.jit(FunctionType(_function.__code__, _hashes))
absorb, at_step = _hashes["absorb"], _hashes["at_step"]


@triton.jit
def window_cells(first, top, bottom, left, right, BLOCK: tl.constexpr):
    """The next BLOCK cells of the window, row by row."""
    index = first + tl.arange(0, BLOCK)
    inside = index < (bottom - top) * (right - left)
    index = tl.where(inside, index, 0)
    return top + index // (right - left), left + index % (right - left), inside


@triton.jit
def any_around(flags, rows, columns, y, x):
    found = tl.zeros(y.shape, tl.int8)
    for dy in tl.static_range(3):
        row = tl.load(rows + y + dy)
        for dx in tl.static_range(3):
            found |= tl.load(flags + row + tl.load(columns + x + dx))
    return found


@triton.jit
def next_values(
    cells, rows, columns, y, x, network, step_size, DEPTH: tl.constexpr, FILTERS: tl.constexpr, PRECISION: tl.constexpr
):
    taps, firsts, first_bias, second, second_bias, slope = network
    channels = tl.arange(0, DEPTH)[None, :]
    seen = (tl.zeros((y.shape[0], DEPTH), tl.float32),) * FILTERS
    for n in tl.static_range(9):
        place = tl.load(rows + y + n // 3) + tl.load(columns + x + n % 3)
        neighbour = tl.load(cells + place[:, None] * DEPTH + channels)
        so_far, seen = seen, ()
        for f in tl.static_range(FILTERS):
            seen += (so_far[f] + neighbour * tl.load(taps + (f * 9 + n) * DEPTH + channels),)
    hidden = tl.zeros((y.shape[0], first_bias.shape[1]), tl.float32) + first_bias
    for f in tl.static_range(FILTERS):
        hidden = tl.dot(seen[f], firsts[f], hidden, input_precision=PRECISION)
    hidden = tl.where(hidden < 0, hidden * slope, hidden)
    own = tl.load(cells + (tl.load(rows + y + 1) + x)[:, None] * DEPTH + channels)
    return own + step_size * (tl.dot(hidden, second, input_precision=PRECISION) + second_bias)


@triton.jit
def clip(values, low, high):
    """Unlike a minimum and a maximum, this keeps a NaN."""
    return tl.where(values < low, low, tl.where(values > high, high, values))


@triton.jit
def advance(
    plans, step_sizes, tables, cells, updated, places, used, hot, warm, before, wound, goal, sums, costs,
    taps, first_weight, first_bias, second_weight, second_bias, slope, threshold, low, high,
    DEPTH: tl.constexpr, HIDDEN: tl.constexpr, FILTERS: tl.constexpr, CLAMPED: tl.constexpr,
    PRECISION: tl.constexpr, TILE: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """`hot` is alpha above the threshold before the update, and `warm` after it. A cost of -1 means non-finite."""
    plan = plans + tl.program_id(0) * FIELD_COUNT
    height, width = tl.load(plan).to(tl.int32), tl.load(plan + 1).to(tl.int32)
    at = tl.load(plan + 2)
    cells, updated, places = cells + at * DEPTH, updated + at * DEPTH, places + at
    used, hot, warm, before, wound = used + at, hot + at, warm + at, before + at, wound + at
    rows = tables + tl.load(plan + 3)
    columns, alive_rows = rows + height + 2, rows + height + width + 4
    alive_columns, row_offsets = alive_rows + height + 2, alive_rows + height + width + 4
    column_offsets = row_offsets + height
    goal, sums = goal + tl.load(plan + 4), sums + tl.load(plan + 5) * 3
    start, steps, key, cutoff = tl.load(plan + 6), tl.load(plan + 7), tl.load(plan + 8), tl.load(plan + 9)
    wraps, step_size = tl.load(plan + 10) != 0, tl.load(step_sizes + tl.program_id(0))
    top, bottom = tl.load(plan + BOX).to(tl.int32), tl.load(plan + BOX + 1).to(tl.int32)
    left, right = tl.load(plan + BOX + 2).to(tl.int32), tl.load(plan + BOX + 3).to(tl.int32)

    channels, units, rgba = tl.arange(0, DEPTH), tl.arange(0, HIDDEN), tl.arange(0, 4)[None, :]
    firsts = ()
    for f in tl.static_range(FILTERS):
        firsts += (tl.load(first_weight + (f * DEPTH + channels[:, None]) * HIDDEN + units[None, :]),)
    second = tl.load(second_weight + units[:, None] * DEPTH + channels[None, :])
    network = (
        taps,
        firsts,
        tl.load(first_bias + units)[None, :],
        second,
        tl.load(second_bias + channels)[None, :],
        slope,
    )

    step, cost = steps * 0, steps * 0
    while (step < steps) & (top < bottom) & (cost >= 0):
        whole = wraps & ((top < REACH) | (bottom + REACH > height))
        y0, y1 = (
            tl.where(whole, 0, tl.maximum(top - REACH, 0)),
            tl.where(whole, height, tl.minimum(bottom + REACH, height)),
        )
        whole = wraps & ((left < REACH) | (right + REACH > width))
        x0, x1 = (
            tl.where(whole, 0, tl.maximum(left - REACH, 0)),
            tl.where(whole, width, tl.minimum(right + REACH, width)),
        )
        area = (y1 - y0) * (x1 - x0)

        # Flags that an earlier, larger window left outside this one are too far from life to matter.
        for first in range(0, area, BLOCK):
            y, x, inside = window_cells(first, y0, y1, x0, x1, BLOCK)
            cell = y * (width + 1) + x
            tl.store(before + cell, any_around(hot, alive_rows, alive_columns, y, x), inside)
            tl.store(warm + cell, tl.load(hot + cell), inside)
        tl.debug_barrier()

        # The ring of dead cells is listed too: by firing, one of them can save a living neighbour.
        step_key, count = at_step(key, start + step), area * 0
        for first in range(0, area, BLOCK):
            y, x, inside = window_cells(first, y0, y1, x0, x1, BLOCK)
            row_key = absorb(step_key, tl.load(row_offsets + y).to(tl.int64))
            fires = absorb(row_key, tl.load(column_offsets + x).to(tl.int64)) < cutoff
            listed = inside & fires & (any_around(before, alive_rows, alive_columns, y, x) != 0)
            tl.store(places + count + tl.cumsum(listed.to(tl.int32), 0) - 1, y * (width + 1) + x, listed)
            count += tl.sum(listed.to(tl.int32))
        tl.debug_barrier()

        poison = tl.zeros((TILE, DEPTH), tl.float32)
        for first in range(0, count, TILE):
            tile = first + tl.arange(0, TILE)
            place = tl.load(places + tl.minimum(tile, count - 1))
            values = next_values(
                cells,
                rows,
                columns,
                place // (width + 1),
                place % (width + 1),
                network,
                step_size,
                DEPTH,
                FILTERS,
                PRECISION,
            )
            if CLAMPED:
                values = clip(values, low, high)
            poison += values * 0
            tl.store(updated + tile[:, None] * DEPTH + channels[None, :], values, (tile < count)[:, None])
        cost = tl.where(tl.sum(poison) == 0, cost + count, -1)
        tl.debug_barrier()

        for first in range(0, count, BLOCK):
            index = first + tl.arange(0, BLOCK)
            listed = index < count
            cell = tl.load(places + index, listed, other=0)
            fresh = tl.load(updated + index[:, None] * DEPTH + channels[None, :], listed[:, None], other=0.0)
            tl.store(cells + cell[:, None] * DEPTH + channels[None, :], fresh, listed[:, None])
            alpha = tl.load(updated + index * DEPTH + ALPHA, listed, other=0.0)
            tl.store(warm + cell, (alpha > threshold).to(tl.int8), listed)
            tl.store(used + cell, tl.full((BLOCK,), 1, tl.int8), listed)
        tl.debug_barrier()

        excess, markings = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK,), tl.float32)
        wound_excess = tl.zeros((BLOCK,), tl.float32)
        top, bottom, left, right = y0 * 0 + FAR, y0 * 0, y0 * 0 + FAR, y0 * 0
        for first in range(0, area, BLOCK):
            y, x, inside = window_cells(first, y0, y1, x0, x1, BLOCK)
            cell = y * (width + 1) + x
            kept = inside & (tl.load(before + cell) != 0) & (any_around(warm, alive_rows, alive_columns, y, x) != 0)
            dead = inside & ~kept & (tl.load(used + cell) != 0)
            own = cells + cell[:, None] * DEPTH
            tl.store(own + channels[None, :], tl.zeros((BLOCK, DEPTH), tl.float32), dead[:, None])
            colour = tl.load(own + rgba, kept[:, None], other=0.0)
            if CLAMPED:
                colour = clip(colour, low, high)
                # Cells that did not fire can be out of range only at the start, from the seed or from noise.
                if step == 0:
                    rest = tl.load(own + channels[None, :], kept[:, None], other=0.0)
                    tl.store(own + channels[None, :], clip(rest, low, high), kept[:, None])
            tl.store(hot + cell, tl.load(warm + cell) & kept.to(tl.int8), inside)
            # Other threads may still be reading these cells' `used`.
            tl.debug_barrier()
            tl.store(used + cell, kept.to(tl.int8), inside)

            wanted = goal + (y * width + x)[:, None] * 8 + rgba
            beyond = tl.sum(colour * (colour - 2 * tl.load(wanted, kept[:, None], other=0.0)), 1)
            excess += beyond
            markings += tl.sum(colour * tl.load(wanted + 4, kept[:, None], other=0.0), 1)
            wound_excess += tl.where(tl.load(wound + cell) != 0, beyond, 0.0)
            top, bottom = (
                tl.minimum(top, tl.min(tl.where(kept, y, FAR))),
                tl.maximum(bottom, tl.max(tl.where(kept, y + 1, 0))),
            )
            left, right = (
                tl.minimum(left, tl.min(tl.where(kept, x, FAR))),
                tl.maximum(right, tl.max(tl.where(kept, x + 1, 0))),
            )
        tl.store(sums + step * 3, tl.sum(excess))
        tl.store(sums + step * 3 + 1, tl.sum(markings))
        tl.store(sums + step * 3 + 2, tl.sum(wound_excess))
        tl.debug_barrier()
        step += 1

    tl.debug_barrier()
    tl.store(costs + tl.program_id(0), cost)
    tl.store(plan + BOX, top.to(tl.int64))
    tl.store(plan + BOX + 1, bottom.to(tl.int64))
    tl.store(plan + BOX + 2, left.to(tl.int64))
    tl.store(plan + BOX + 3, right.to(tl.int64))

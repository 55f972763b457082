"""Perception and the MLP, for a list of cells."""

from typing import NamedTuple

import numpy as np
from numba import njit

from nca_props.engine.cpu.simd import LANES, ROWS, clip, fma, load, narrow_panel, splat, store, total, wide_panel
from nca_props.model.arrays import Floats, Ints
from nca_props.model.rule import LEAK, Rule

SLOPES = {"relu": 0.0, "leaky_relu": LEAK}
TILE = ROWS * LANES


class Network(NamedTuple):
    """A rule's numbers, padded with zeros to whole vectors and laid out in the order they are read."""

    taps: Floats
    """[channel vector, filter, 9, LANES]"""
    weights: Floats
    widths: Ints
    """Vectors in the perception, then in each layer's output."""
    slope: float
    low: float
    high: float


class Grid(NamedTuple):
    """The cells, with one more row and column that stay zero."""

    cells: Floats
    """[H + 1, W + 1, depth], flat."""
    depth: int
    rows: Ints
    """Where rows -1 to H start in `cells`. Padding is no more than the first and last entry."""
    columns: Ints


def aligned(size: int) -> Floats:
    """Zeros that start on a cache line. Pages that are never touched cost nothing."""
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size]


def pack(rule: Rule[Floats]) -> Network:
    taps = _whole(rule.filters, 1).reshape(len(rule.filters), -1, LANES, 9).transpose(1, 0, 3, 2)
    layers = matrices(rule)
    widths = np.array([len(layers[0]) - 1, *(matrix.shape[1] for matrix in layers)]) // LANES
    low, high = rule.clamp or (-np.inf, np.inf)
    return Network(_flat([taps]), panels(layers), widths, SLOPES[rule.activation], float(low), float(high))


def matrices(rule: Rule[Floats]) -> list[Floats]:
    """For each layer, [1 + inputs, outputs]: the bias, then a row for each input."""
    count = len(rule.filters)
    first = _whole(rule.layers[0].weight.reshape(-1, count, rule.channels), 2)
    first = first.reshape(len(first), count, -1, LANES).swapaxes(1, 2).reshape(len(first), -1)
    return [
        np.vstack([_whole(layer.bias, 0), _whole(layer.weight if index else first, 0, 1).T])
        for index, layer in enumerate(rule.layers)
    ]


def panels(layers: list[Floats]) -> Floats:
    return _flat([matrix[:, at : at + 2 * LANES] for matrix in layers for at in range(0, matrix.shape[1], 2 * LANES)])


def _whole(array: Floats, *axes: int) -> Floats:
    return np.pad(array, [(0, -size % LANES * (axis in axes)) for axis, size in enumerate(array.shape)])


def _flat(parts: list[Floats]) -> Floats:
    return np.concatenate([part.ravel() for part in parts], out=aligned(sum(part.size for part in parts)))


@njit(inline="always")
def perceive(taps: Floats, filters: int, grid: Grid, y: int, x: int, tile: Floats, to: int) -> None:
    cells, tap = grid.cells, 0
    up, row, down = grid.rows[y], grid.rows[y + 1], grid.rows[y + 2]
    for channel in range(0, grid.depth, LANES):
        left, middle, right = grid.columns[x] + channel, grid.columns[x + 1] + channel, grid.columns[x + 2] + channel
        around = (
            load(cells, up + left), load(cells, up + middle), load(cells, up + right),
            load(cells, row + left), load(cells, row + middle), load(cells, row + right),
            load(cells, down + left), load(cells, down + middle), load(cells, down + right),
        )  # fmt: skip
        for _ in range(filters):
            seen = splat(0)
            for neighbour in range(9):
                seen = fma(around[neighbour], load(taps, tap + neighbour * LANES), seen)
            store(tile, to, seen)
            tap += 9 * LANES
            to += TILE


@njit(inline="always")
def layer(weights: Floats, at: int, inputs: Floats, depth: int, outputs: Floats, width: int, slope: float) -> int:
    """Returns where the next layer's weights start."""
    per_vector = (depth * LANES + 1) * LANES
    for vector in range(0, width - 1, 2):
        wide_panel(inputs, depth, weights, at + vector * per_vector, outputs, vector * TILE, slope)
    if width % 2:
        narrow_panel(inputs, depth, weights, at + (width - 1) * per_vector, outputs, (width - 1) * TILE, slope)
    return at + width * per_vector


@njit(_nrt=False)
def update(
    network: Network, grid: Grid, places: Ints, first: int, last: int, step_size: float, tiles: Floats, updated: Floats
) -> bool:
    """Write the next values of the cells at places[first:last] to `updated`. Returns whether all were finite."""
    widths, depth = network.widths, grid.depth
    filters = widths[0] // widths[-1]
    low, high, size, zero = splat(network.low), splat(network.high), splat(step_size), splat(0)
    poison = zero
    for start in range(first, last, ROWS):
        inputs, outputs = tiles[0], tiles[1]
        count = min(ROWS, last - start)
        for row in range(count):
            perceive(network.taps, filters, grid, places[start + row, 0], places[start + row, 1], inputs, row * LANES)
        at = 0
        for index in range(1, len(widths)):
            slope = network.slope if index < len(widths) - 1 else 1.0
            at = layer(network.weights, at, inputs, widths[index - 1], outputs, widths[index], slope)
            inputs, outputs = outputs, inputs
        for row in range(count):
            cell = grid.rows[places[start + row, 0] + 1] + grid.columns[places[start + row, 1] + 1]
            for channel in range(0, depth, LANES):
                change = load(inputs, channel * ROWS + row * LANES)
                value = clip(fma(size, change, load(grid.cells, cell + channel)), low, high)
                store(updated, (start + row) * depth + channel, value)
                poison = fma(value, zero, poison)
    return total(poison) == 0

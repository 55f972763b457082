"""The derivative of perception and the MLP, for a list of cells. Hidden values are computed again, not stored."""

from typing import NamedTuple

import numpy as np
from numba import njit

from nca_props.engine.cpu.network import TILE, Grid, Network, layer, perceive
from nca_props.engine.cpu.simd import LANES, ROWS, fma, load, splat, store
from nca_props.model.arrays import Floats, Ints


class Adjoint(NamedTuple):
    transposed: Floats
    """The layers from last to first, transposed and without bias, as panels."""
    gradient: Floats
    """The layers' matrices, one after another."""
    activations: Floats
    """[layers, tile]: each layer's inputs."""
    tiles: Floats
    """[2, tile]"""


@njit(_nrt=False)
def pull_back(network: Network, grid: Grid, places: Ints, by_change: Floats, slopes: Grid, adjoint: Adjoint) -> None:
    """From the loss's gradient by each cell's change, add to its gradients by the weights and by the state."""
    widths, depth, activations = network.widths, grid.depth, adjoint.activations
    filters, layers = widths[0] // widths[-1], len(widths) - 1
    for start in range(0, len(places), ROWS):
        count = min(ROWS, len(places) - start)
        for row in range(count):
            perceive(
                network.taps, filters, grid, places[start + row, 0], places[start + row, 1], activations[0], row * LANES
            )
        at = 0
        for i in range(layers - 1):
            at = layer(network.weights, at, activations[i], widths[i], activations[i + 1], widths[i + 1], network.slope)

        by_output, by_input = adjoint.tiles[0], adjoint.tiles[1]
        for row in range(ROWS):
            for channel in range(0, depth, LANES):
                vector = load(by_change, (start + row) * depth + channel) if row < count else splat(0)
                store(by_output, channel * ROWS + row * LANES, vector)
        at, to = 0, len(adjoint.gradient)
        for i in range(layers - 1, -1, -1):
            to -= (widths[i] * LANES + 1) * widths[i + 1] * LANES
            add_products(activations[i], widths[i], by_output, widths[i + 1], adjoint.gradient, to)
            at = layer(adjoint.transposed, at, by_output, widths[i + 1], by_input, widths[i], 1.0)
            if i:
                through_activation(activations[i], by_input, widths[i] * TILE, np.float32(network.slope))
            by_output, by_input = by_input, by_output
        for row in range(count):
            spread(
                network.taps, filters, slopes, places[start + row, 0], places[start + row, 1], by_output, row * LANES
            )


@njit(_nrt=False)
def add_products(inputs: Floats, depth: int, by_output: Floats, width: int, gradient: Floats, at: int) -> None:
    """gradient += [1, inputs].T @ by_output, over a tile's cells and four inputs at a time."""
    line = width * LANES
    for vector in range(width):
        source, to = vector * TILE, at + vector * LANES
        bias = load(gradient, to)
        for row in range(ROWS):
            bias = fma(splat(1), load(by_output, source + row * LANES), bias)
        store(gradient, to, bias)
        to += line
        for chunk in range(depth):
            for lane in range(0, LANES, 4):
                a, b = load(gradient, to), load(gradient, to + line)
                c, d = load(gradient, to + 2 * line), load(gradient, to + 3 * line)
                for row in range(ROWS):
                    factor, first = load(by_output, source + row * LANES), chunk * TILE + row * LANES + lane
                    a = fma(splat(inputs[np.uint64(first)]), factor, a)
                    b = fma(splat(inputs[np.uint64(first + 1)]), factor, b)
                    c = fma(splat(inputs[np.uint64(first + 2)]), factor, c)
                    d = fma(splat(inputs[np.uint64(first + 3)]), factor, d)
                for total in (a, b, c, d):
                    store(gradient, to, total)
                    to += line


@njit(_nrt=False)
def through_activation(activated: Floats, gradient: Floats, size: int, slope: np.float32) -> None:
    for i in range(size):
        gradient[i] *= np.float32(1) if activated[i] > 0 else slope


@njit(inline="always")
def spread(taps: Floats, filters: int, slopes: Grid, y: int, x: int, tile: Floats, source: int) -> None:
    """The transpose of `perceive`. What falls on zero padding lands in the spare row and column, and is never read."""
    tap = 0
    for channel in range(0, slopes.depth, LANES):
        for dy in range(3):
            for dx in range(3):
                cell = slopes.rows[y + dy] + slopes.columns[x + dx] + channel
                total = load(slopes.cells, cell)
                for k in range(filters):
                    total = fma(load(tile, source + k * TILE), load(taps, tap + (9 * k + 3 * dy + dx) * LANES), total)
                store(slopes.cells, cell, total)
        tap += 9 * filters * LANES
        source += filters * TILE

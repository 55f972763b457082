"""The derivative of perception and the MLP, for a list of cells. It is a routine for the kernel's own interpreter."""

from typing import NamedTuple

import numpy as np

from nca_props.engine.cpu.assembly import Assembly
from nca_props.engine.cpu.boards import ZERO
from nca_props.engine.cpu.graph import Graph, Node, Offset
from nca_props.engine.cpu.network import AROUND, SLOPES
from nca_props.engine.cpu.schedule import whole_vectors
from nca_props.engine.cpu.simd import LANES, Pointer, Value, emitted, fma, inner, load, store
from nca_props.engine.cpu.tiles import TILE, Code, Dice, Grid, Scratch, run
from nca_props.model.arrays import Floats, Ints
from nca_props.model.rule import Padding, Rule

CELLS_AT_ONCE = 2 * TILE
INPUTS_AT_ONCE = 8


class Derivative(NamedTuple):
    """The routine reads the loss's gradient by a cell's change from the canvas, where it follows the state.

    It gives the gradient by the perception, then for each layer a 1 with its inputs, and the gradient by its outputs.
    """

    code: Code
    starts: Ints
    """Where each of those starts among the results, and where the last ends."""
    filters: Floats
    """[taps, filters, channels], in the order of the routine's taps."""


def derivative_of(rule: Rule[Floats], padding: Padding) -> tuple[Assembly, Derivative]:
    graph, depth, slope = Graph(), whole_vectors(rule.channels), SLOPES[rule.activation]
    canvas = [graph.node("state", (), channel) for channel in range(2 * depth)]
    around: list[Offset] = [(dy, dx, padding if dy or dx else "zeros") for dy, dx in AROUND]
    kernels = rule.filters.reshape(-1, 9).tolist()
    seen = [graph.filtered(canvas[i % rule.channels], list(zip(around, k, strict=True))) for i, k in enumerate(kernels)]

    def through(unit: Node, value: Node) -> Node:
        leaked = graph.apply("mul", value, graph.number(slope))
        return graph.apply("where", graph.apply("lt", graph.zero, unit), value, leaked)

    inputs = [seen]
    for layer in rule.layers[:-1]:
        inputs.append([through(unit, unit) for unit in graph.layer(inputs[-1], layer.weight, layer.bias)])
    gradient, parts = canvas[depth : depth + rule.channels], list[list[Node]]()
    for layer, values in zip(rule.layers[::-1], inputs[::-1], strict=True):
        parts[:0] = [graph.one, *values], gradient
        gradient = graph.layer(gradient, layer.weight.T, np.zeros(len(values), np.float32))
        gradient = gradient if values is seen else list(map(through, values, gradient))
    by_filter = [gradient[at : at + rule.channels] for at in range(0, len(seen), rule.channels)]
    parts.insert(0, [node for nodes in by_filter for node in nodes + [graph.zero] * (depth - rule.channels)])
    parts = [part + [graph.zero] * (-len(part) % max(LANES, INPUTS_AT_ONCE)) for part in parts]

    assembly = Assembly([[node for part in parts for node in part]], {node: node.detail for node in canvas})
    filters = np.zeros((len(assembly.taps), len(rule.filters), depth), np.float32)
    filters[..., : rule.channels] = [rule.filters[..., dy + 1, dx + 1] for dy, dx, _ in assembly.taps]
    return assembly, Derivative(assembly.code, np.cumsum([0, *map(len, parts)]), filters)


def _add_products(
    gradient: Pointer, line: Value, inputs: Pointer, outputs: Pointer, width: Value, count: Value
) -> None:
    """Add to a few lines of a gradient the products of `count` cells, whose results are `width` apart."""
    sums = [(gradient + line * i).load() for i in range(INPUTS_AT_ONCE)]
    with count.times(sums) as cell:
        factor = (outputs + cell * width).load()
        sums[:] = [(inputs + cell * width)[i].splat().fma(factor, sum_) for i, sum_ in enumerate(sums)]
    for i, sum_ in enumerate(sums):
        (gradient + line * i).store(sum_)


add_products = emitted(_add_products)


@inner
def pull_back(
    derivative: Derivative, grid: Grid, dice: Dice, scratch: Scratch, places: Ints, slopes: Floats, gradient: Floats
) -> None:
    """Add to `gradient`, which is each layer's [1 + inputs, outputs], and to the state's `slopes`, a canvas."""
    starts, results, width = derivative.starts, scratch.results, derivative.starts[-1]
    taps, filters, depth = derivative.filters.shape
    for first in range(0, len(places), CELLS_AT_ONCE):
        count, at = min(CELLS_AT_ONCE, len(places) - first), 0
        run(
            derivative.code,
            ZERO,
            grid,
            dice,
            ZERO,
            Scratch(scratch[0], scratch[1], places[first:], results),
            ZERO,
            count,
        )
        for part in range(1, len(starts) - 1, 2):
            line = starts[part + 2] - starts[part + 1]
            for i in range(starts[part], starts[part + 1], INPUTS_AT_ONCE):
                for j in range(0, line, LANES):
                    add_products(gradient[at + j :], line, results[i:], results[starts[part + 1] + j :], width, count)
                at += INPUTS_AT_ONCE * line
        # The transpose of perception. What falls on zero padding lands in the spare row and column, and is never read.
        for cell in range(count):
            rows, columns = grid.rows[places[first + cell, 0]], grid.columns[places[first + cell, 1]]
            for tap in range(taps):
                for channel in range(0, depth, LANES):
                    to = rows[tap] + columns[tap] + channel
                    total = load(slopes, to)
                    for k in range(filters):
                        weights = load(derivative.filters, (tap * filters + k) * depth + channel)
                        total = fma(load(results, cell * width + k * depth + channel), weights, total)
                    store(slopes, to, total)

"""Which cells compute what, and in which order.

A computed value that neighbours read is a field: an earlier stage writes it to the canvas, beside the state. Each stage
has one routine for the cells that fire, and another, usually trivial, for those that rest.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nca_props.engine.cpu.assembly import Assembly
from nca_props.engine.cpu.emptiness import from_nothing
from nca_props.engine.cpu.graph import HERE, Node, ancestors, sources
from nca_props.engine.cpu.kernel import Law
from nca_props.engine.cpu.lowering import Lowering
from nca_props.engine.cpu.masks import find_life
from nca_props.engine.cpu.simd import LANES
from nca_props.engine.cpu.tiles import Code

ALWAYS = 2**62


@dataclass(frozen=True, eq=False)
class Schedule:
    assembly: Assembly
    code: Code
    law: Law
    """It takes empty space to stay empty, unless `fills` says otherwise at a step size."""
    fills: Callable[[float], bool]
    channels: int
    depth: int
    """The channels of the canvas: the state's, then the fields."""

    def law_at(self, step_size: float) -> Law:
        return self.law._replace(everywhere=not self.law.life.erases and self.fills(step_size))


def schedule_of(graph: Lowering) -> Schedule:
    (life, outputs, resting), levels = find_life(graph), _levels(graph)
    slots, depth = {node: node.detail for node in graph.state}, whole_vectors(len(graph.state))
    fields: dict[int, set[Node]] = defaultdict(set)
    margins: dict[int, int] = defaultdict(int)
    routines: list[list[Node]] = []
    stages: list[tuple[int, ...]] = []
    first, reach, ring = 0, 0, max(life.after, 0)
    level = max(levels[node] for node in outputs + (resting or []))

    # From the last stage back, since each asks earlier ones for its fields.
    while True:
        outputs = graph.given(outputs, _stored(graph, outputs, levels, level))
        on, off = (graph.given(outputs, {graph.fire: value}) for value in (graph.one, graph.zero))
        off = resting or off
        for source, taps in (node.detail for node in ancestors(on + off) if node.op in ("stencil", "stored")):
            distance = margins[level] + max(max(abs(dy), abs(dx)) for (dy, dx, _), _ in taps)
            reach = max(reach, distance)
            if source.op != "state":
                fields[levels[source]].add(source)
                margins[levels[source]] = max(margins[levels[source]], distance)
        rests = ALWAYS if stages else _steps_until_at_rest(graph, on, off)
        stages.append((len(routines), on != outputs, rests, margins[level] + ring, first, whole_vectors(len(on))))
        routines += [on, off]
        if not fields:
            break
        level, first, resting = max(fields), depth, None
        outputs = sorted(fields.pop(level), key=lambda node: node.serial)
        slots |= {node: first + i for i, node in enumerate(outputs)}
        depth += whole_vectors(len(outputs))

    assembly, spread = Assembly(routines, slots), life.before if life.erases else max(reach, life.before)
    wraps = life.before_wraps or life.after_wraps or any(wall == "circular" for _, _, wall in assembly.taps)
    law = Law(life, np.array(stages[::-1], np.int64), spread, spread + ring + reach, wraps, False, True)
    return Schedule(assembly, assembly.code, law, fills_of(lambda: graph), len(graph.state), depth)


def fills_of(graph: Callable[[], Lowering]) -> Callable[[float], bool]:
    return lru_cache(64)(lambda step_size: bool(from_nothing(graph(), step_size).any()))


def whole_vectors(width: int) -> int:
    return width + -width % LANES


def _levels(graph: Lowering) -> dict[Node, int]:
    """The earliest stage at which each node can be computed."""
    levels: dict[Node, int] = {}
    for node in graph.nodes.values():
        if node.op == "stencil" and node.detail[0].op != "state":
            levels[node] = levels[node.detail[0]] + 1
        else:
            levels[node] = max(map(levels.__getitem__, node.args), default=0)
    return levels


def _stored(graph: Lowering, outputs: list[Node], levels: dict[Node, int], level: int) -> dict[Node, Node]:
    """What comes of a layer that an earlier stage computes anyway is read back, and anything else computed again."""
    costly = {node for node in ancestors(sources(outputs)) if node.op == "layer"}
    for node, its in levels.items() if costly else ():
        if its < level and not costly.isdisjoint(node.args) and (node.op != "layer" or node in costly):
            costly.add(node)
    return {node: graph.node("stored", (), (node, ((HERE, 1.0),))) for node in costly if node.op != "layer"}


def _steps_until_at_rest(graph: Lowering, on: list[Node], off: list[Node]) -> int:
    """For how many steps a cell can change without firing. A clamp that updates also obey acts only on the first."""
    for state, fired, rested in zip(graph.state, on, off, strict=True):
        (core, low, high), (_, least, most) = rested.clamped, fired.clamped
        if core is not state or min(least, 0) < low or high < max(most, 0):
            return ALWAYS
    return int(off != graph.state)

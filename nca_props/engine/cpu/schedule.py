"""Which cells compute what, and in which order.

A computed value that neighbours read is a field: an earlier stage writes it to the canvas, beside the state. Each stage
has one routine for the cells that fire, and another, usually trivial, for those that rest.
"""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from nca_props.engine.cpu.assembly import Assembly
from nca_props.engine.cpu.emptiness import from_nothing
from nca_props.engine.cpu.graph import HERE, Node, ancestors
from nca_props.engine.cpu.kernel import Law
from nca_props.engine.cpu.lowering import Lowering
from nca_props.engine.cpu.masks import find_life
from nca_props.engine.cpu.simd import LANES
from nca_props.model.program import Program

ALWAYS = 2**62


class Schedule:
    def __init__(self, program: Program) -> None:
        self.graph = graph = Lowering(program)
        life, outputs, resting = find_life(graph)
        slots = {node: node.detail for node in graph.state}
        self.depth = whole_vectors(program.channels)
        levels = _levels(graph)
        fields: dict[int, set[Node]] = defaultdict(set)
        margins: dict[int, int] = defaultdict(int)
        routines, stages = [], []
        last, reach, ring = max(levels[node] for node in outputs + (resting or [])), 0, max(life.after, 0)

        # From the last stage back, since each asks earlier ones for its fields.
        for level in range(last, -1, -1):
            first, rests = 0, ALWAYS
            if level < last:
                if not fields[level]:
                    continue
                first, outputs, resting = self.depth, sorted(fields[level], key=lambda node: node.serial), None
                slots |= {node: first + i for i, node in enumerate(outputs)}
                self.depth += whole_vectors(len(outputs))
            outputs = graph.given(outputs, _stored(graph, levels, level))
            on, off = (graph.given(outputs, {graph.fire: value}) for value in (graph.one, graph.zero))
            random, off = on != outputs, resting or off
            if level == last:
                rests = _steps_until_at_rest(graph, on, off)
            for node in ancestors(on + off):
                if node.op in ("stencil", "stored"):
                    source, taps = node.detail
                    distance = margins[level] + max(max(abs(at[0]), abs(at[1])) for at, _ in taps)
                    reach = max(reach, distance)
                    if source.op != "state":
                        fields[levels[source]].add(source)
                        margins[levels[source]] = max(margins[levels[source]], distance)
            stages.append((len(routines), random, rests, margins[level] + ring, first, whole_vectors(len(on))))
            routines += [on, off]

        self.assembly, self.widest = Assembly(routines, slots), max(stage[-1] for stage in stages)
        spread = life.before if life.erases else max(reach, life.before)
        wraps = life.before_wraps or life.after_wraps or any(at[2] == "circular" for at in self.assembly.taps)
        self._law = Law(life, np.array(stages[::-1], np.int64), spread, spread + ring + reach, wraps, False, True)
        self.law = lru_cache(64)(self._under)

    def _under(self, step_size: float) -> Law:
        fills = not self._law.life.erases and from_nothing(self.graph, step_size).any()
        return self._law._replace(everywhere=bool(fills))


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


def _stored(graph: Lowering, levels: dict[Node, int], level: int) -> dict[Node, Node]:
    """What comes of a layer that an earlier stage computes anyway is read back, and anything else computed again."""
    earlier = [node.detail[0] for node, its in levels.items() if node.op == "stencil" and 0 < its <= level]
    costly = {node for node in ancestors(earlier) if node.op == "layer"}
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

"""Finding a program's alive masks, which the kernel keeps as bit boards. Any other mask is just arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from nca_props.engine.cpu.graph import HERE, Node, ancestors
from nca_props.engine.cpu.lowering import Lowering


class Life(NamedTuple):
    """A cell is hot if `channel` exceeds `threshold`, and alive if a cell within some distance is hot."""

    channel: int = 0
    threshold: float = np.inf
    before: int = -1
    """That distance before the update. Only the cells that are alive then update. -1 if there is no such mask."""
    before_wraps: bool = False
    erases: bool = False
    """The other cells are erased, rather than left to rest."""
    after: int = -1
    """That distance after the update, when the cells that are not alive are erased."""
    after_wraps: bool = False
    late: bool = False
    """The update of a cell that was not alive can still matter."""


@dataclass(frozen=True)
class Comparison:
    """`node` is `on` where `source` exceeds `threshold` somewhere within `radius`, and `off` elsewhere."""

    node: Node
    source: Node
    threshold: float
    radius: int
    wraps: bool
    on: Node
    off: Node

    def sees(self, value: Node) -> Node:
        """The value without a clamp that cannot change the comparison."""
        core, low, high = value.clamped
        return core if low <= self.threshold < high else value


def find_life(graph: Lowering) -> tuple[Life, list[Node], list[Node] | None]:
    """The masks, the outputs of a living cell, and those of a cell that is kept but may not update, if any is."""
    outputs, nothing = graph.outputs, [graph.zero] * len(graph.outputs)
    masks = list(_comparisons(graph))
    early = [mask for mask in masks if mask.source.op == "state"]
    before = next((mask for mask in early if graph.given(outputs, {mask.node: mask.off}) == nothing), None)
    erases, before = before is not None, before or next((mask for mask in early if _gates(graph, mask)), None)
    life, alive = Life(), {before.node: before.on} if before else {}
    if before:
        life = Life(before.source.detail, before.threshold, before.radius, before.wraps, erases)

    for mask in masks:
        if mask in early or not mask.radius or graph.given(outputs, {mask.node: mask.off}) != nothing:
            continue
        # One board serves both masks only if this one compares what becomes the next step's channel.
        source, *kept = graph.given([mask.source, *outputs], {mask.node: mask.on} | (alive if erases else {}))
        channel = next((c for c, value in enumerate(kept) if mask.sees(value) is mask.sees(source)), None)
        if channel is None or (before and (channel, mask.threshold) != life[:2]):
            continue
        (when_dead,) = graph.given([mask.source], {before.node: before.off}) if before and erases else [mask.source]
        if when_dead is mask.source or mask.sees(when_dead) in (graph.zero, graph.state[channel]):
            life = Life(channel, mask.threshold, *life[2:5], mask.radius, mask.wraps, late=when_dead is mask.source)
            outputs = kept
            break
    resting = graph.given(outputs, {before.node: before.off}) if before and not erases else None
    return life, graph.given(outputs, alive), resting


def _gates(graph: Lowering, mask: Comparison) -> bool:
    """Whether a cell with the mask off does what one that does not fire does, and so needs no layer."""
    off, unfired = (graph.given(graph.outputs, known) for known in ({mask.node: mask.off}, {graph.fire: graph.zero}))
    return off == unfired or (unfired == graph.outputs and all(node.op != "layer" for node in ancestors(off)))


def _comparisons(graph: Lowering) -> Iterator[Comparison]:
    """The largest value in a square against a number, or whether any such comparison in a square holds."""
    for node in ancestors(graph.outputs):
        if not (found := _exceeding(node) or (node.op == "maximum" and (node, 0.0, True))):
            continue
        pooled, threshold, above = found
        reads = [pooled]
        while any(read.op == "maximum" for read in reads):
            reads = list({arg for read in reads for arg in (read.args if read.op == "maximum" else [read])})
        (source, *others), taps = {read.filter[0] for read in reads}, [tap for read in reads for tap in read.filter[1]]
        radius, wraps = int(len(taps) ** 0.5) // 2, {at[2] == "circular" for at, _ in taps if at != HERE}
        if others or len(wraps) > 1 or sorted(at[:2] for at, _ in taps) != _square(radius):
            continue
        weights, flag = {weight for _, weight in taps}, _exceeding(source)
        plain = len(taps) == len(reads) and weights == {1}
        if flag and flag[2] and 0 <= threshold < min(weights) and (plain or pooled is not node):
            source, threshold, _ = flag
        elif pooled is node or not plain:
            continue
        # With a threshold below zero, empty cells would be hot.
        if threshold >= 0:
            on, off = (graph.one, graph.zero) if above else (graph.zero, graph.one)
            yield Comparison(node, source, threshold, radius, any(wraps), on, off)


def _square(radius: int) -> list[tuple[int, ...]]:
    return list(product(range(-radius, radius + 1), repeat=2))


def _exceeding(node: Node) -> tuple[Node, float, bool] | None:
    """The node as whether a value exceeds a number (True), or whether it does not (False)."""
    if node.op not in ("lt", "le") or "constant" not in (node.args[0].op, node.args[1].op):
        return None
    above = node.args[0].op == "constant"
    number, value = node.args if above else node.args[::-1]
    just_below = float(np.nextafter(np.float32(number.detail), np.float32(-np.inf)))
    return value, number.detail if above == (node.op == "lt") else just_below, above

"""A program as a graph of single numbers, simplified as it is built. Equal expressions are the same node."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from nca_props.model.arrays import Floats
from nca_props.model.rule import Layer, Padding

Offset: TypeAlias = tuple[int, int, Padding]
HERE: Offset = (0, 0, "zeros")

NUMPY: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("abs", "sign", "floor", "round", "sqrt", "exp", "log", "sin", "cos")},
    **{name: getattr(np, name) for name in ("tanh", "add", "pow", "atan2", "minimum", "maximum", "where")},
    **{"sub": np.subtract, "mul": np.multiply, "div": np.divide, "lt": np.less, "le": np.less_equal, "eq": np.equal},
    "clamp": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "erf": math.erf,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * (1 + math.erf(x * 0.5**0.5)) / 2,
}


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """A function of `args` in the same cell, or one of these, with its `detail`:

    state: the channel. constant: the number. knob. fire. hash: the index of the draw.
    stencil, stored: a source node, and (offset, weight) pairs by which it is read from the canvas.
    layer: the Layer, whose inputs are `args`. unit: which output of the layer in `args`.
    """

    op: str
    args: tuple["Node", ...]
    detail: Any
    serial: int
    """A node comes after all that it reads."""

    @property
    def constant(self) -> float | None:
        return self.detail if self.op == "constant" else None

    @property
    def filter(self) -> tuple["Node", tuple[tuple[Offset, float], ...]]:
        """The node as a weighted sum of another over some cells."""
        if self.op in ("stencil", "stored"):
            return self.detail
        scaled = self.op == "mul" and self.args[1].constant is not None
        return (self.args[0], ((HERE, self.args[1].detail),)) if scaled else (self, ((HERE, 1.0),))

    @property
    def clamped(self) -> tuple["Node", float, float]:
        """The node as another held between two numbers."""
        if self.op == "clamp":
            return self.args[0], self.args[1].detail, self.args[2].detail
        return self, -math.inf, math.inf


def ancestors(roots: Iterable[Node], since: int = 0) -> list[Node]:
    """The nodes and all that they need in their own cell, in order, from the serial number `since` on."""
    found: set[Node] = set()
    while roots := {node for node in roots if node.serial >= since} - found:
        found |= roots
        roots = [arg for node in roots for arg in node.args]
    return sorted(found, key=attrgetter("serial"))


def sources(roots: Iterable[Node]) -> set[Node]:
    """The nodes that are read from the canvas on the way to these, in any cell."""
    found: set[Node] = set()
    while roots := {node.detail[0] for node in ancestors(roots) if node.op == "stencil"} - found:
        found |= roots
    return found


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[tuple[str, tuple[Node, ...], Any], Node] = {}
        self.zero, self.one, self.fire = self.number(0), self.number(1), self.node("fire")

    def node(self, op: str, args: tuple[Node, ...] = (), detail: Any = None) -> Node:
        return self.nodes.setdefault((op, args, detail), Node(op, args, detail, len(self.nodes)))

    def number(self, value: float) -> Node:
        return self.nodes.get(("constant", (), value)) or self.node("constant", (), float(np.float32(value)))

    def apply(self, op: str, *args: Node) -> Node:
        """A product with zero is zero here, whatever the other factor. That is what lets a mask save work."""
        a, b = args[0], args[-1]
        if a.op == "constant":
            if op == "where":
                return args[1] if a.detail else b
            if all(arg.op == "constant" for arg in args):
                with np.errstate(all="ignore"):
                    return self.number(float(NUMPY[op](*(np.float32(arg.detail) for arg in args))))
            if op in ("add", "mul", "minimum", "maximum"):
                args = a, b = b, a
        if b.op == "constant" and (simpler := self._with_number(op, a, b.detail)):
            return simpler
        if op in ("add", "sub") and "stencil" in (a.op, b.op) and a.filter[0] is b.filter[0]:
            sign = 1 if op == "add" else -1
            return self.filtered(a.filter[0], [*a.filter[1], *((at, sign * weight) for at, weight in b.filter[1])])
        return self.node(op, args)

    def _with_number(self, op: str, x: Node, number: float) -> Node | None:
        if (op, number) in (("add", 0), ("sub", 0), ("mul", 1), ("div", 1), ("pow", 1)):
            return x
        if op == "mul" and number == 0:
            return self.zero
        if op in ("mul", "div") and x.op == "stencil" and 0 < abs(number) < math.inf:
            return self.filtered(x, [(HERE, number if op == "mul" else 1 / number)])
        if op == "pow" and number in (2, 3, 4):
            return self.apply("mul", x, self.apply("pow", x, self.number(number - 1)))
        if op in ("minimum", "maximum") and not math.isnan(number):
            core, *ends = x.clamped
            return self.node(
                "clamp", (core, *(self.number((min if op == "minimum" else max)(e, number)) for e in ends))
            )
        return None

    def filtered(self, source: Node, taps: Sequence[tuple[Offset, float]]) -> Node:
        """A weighted sum of `source` over some cells. A filter of a filter is one filter, where the walls allow."""
        core, inner = source.filter
        if source.op != "stored" and all(_joined(a, b) for a, _ in taps for b, _ in inner):
            source, taps = core, [(_joined(a, b) or HERE, v * w) for a, v in taps for b, w in inner]
        weights: dict[Offset, float] = defaultdict(float)
        for offset, weight in taps:
            weights[offset if offset[0] or offset[1] else HERE] += weight
        kept = tuple(sorted(tap for tap in weights.items() if tap[1]))
        if all(offset == HERE for offset, _ in kept):
            return self.apply("mul", source, self.number(weights[HERE]))
        return self.node("stencil", (), (source, kept))

    def layer(self, inputs: Sequence[Node], weight: Floats, bias: Floats) -> list[Node]:
        """A layer straight after another is folded into it, unless that takes more arithmetic."""
        if all(node.op == "unit" and node.args == inputs[0].args for node in inputs):
            (before,), rows = inputs[0].args, [node.detail for node in inputs]
            if len(weight) * len(before.args) <= weight.size + len(rows) * len(before.args):
                inputs, bias = before.args, weight.astype(float) @ before.detail.bias[rows] + bias
                weight = weight.astype(float) @ before.detail.weight[rows]
        layer = self.node("layer", tuple(inputs), Layer(weight, bias))
        return [self.node("unit", (layer,), row) for row in range(len(bias))]

    def given(self, roots: Sequence[Node], known: Mapping[Node, Node]) -> list[Node]:
        """The roots, with some nodes replaced in the cell itself. What is read from the canvas stays as it is."""
        new = dict(known)
        for node in ancestors(roots, min((node.serial for node in known), default=len(self.nodes))):
            if node not in new and not new.keys().isdisjoint(node.args):
                args = tuple(new.get(arg, arg) for arg in node.args)
                new[node] = self.apply(node.op, *args) if node.op in NUMPY else self.node(node.op, args, node.detail)
        return [new.get(root, root) for root in roots]


def _joined(a: Offset, b: Offset) -> Offset | None:
    """One read that finds what two in a row do, if there is one."""
    if a == HERE or b == HERE:
        return a if b == HERE else b
    crosswise = not (a[0] and b[0]) and not (a[1] and b[1])
    return (a[0] + b[0], a[1] + b[1], a[2]) if a[2] == b[2] and (crosswise or a[2] == "circular") else None

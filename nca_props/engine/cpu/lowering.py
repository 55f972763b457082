"""From a program's instructions to the graph."""

import math

import numpy as np

from nca_props.engine.cpu.graph import HERE, Graph, Node, Offset
from nca_props.model.arrays import Floats
from nca_props.model.program import Constant, Draw, Fire, Instruction, Knob, Linear, Map, Program, Read, State, Tap

PAIRWISE = {"sum": "add", "amax": "maximum", "amin": "minimum"}


class Lowering(Graph):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self.values: list[list[Node]] = []
        for instruction in program.instructions:
            self.values.append(self._lowered(instruction))
        self.state, self.outputs = self.values[0], list(map(self._read, program.output))

    def _lowered(self, it: Instruction) -> list[Node]:
        if isinstance(it, State):
            return [self.node("state", (), channel) for channel in range(it.width)]
        if isinstance(it, Constant):
            return list(map(self.number, it.values))
        if isinstance(it, Knob | Fire):
            return [self.node("knob") if isinstance(it, Knob) else self.fire] * it.width
        if isinstance(it, Draw):
            return [self._draw(it, channel) for channel in range(it.width)]
        if isinstance(it, Map):
            op, *more = ("maximum", self.zero) if it.function == "relu" else (it.function,)
            return [self.apply(op, *map(self._read, taps), *more) for taps in zip(*it.operands, strict=True)]
        if isinstance(it, Linear):
            groups = zip(_runs(it.read, len(it.weight)), it.weight, it.bias.reshape(len(it.weight), -1), strict=True)
            return [node for group in groups for node in self._linear(*group)]
        return [self._reduced(PAIRWISE[it.function], run) for run in _runs(it.read, it.width)]

    def _read(self, tap: Tap) -> Node:
        source = self.values[tap.value][tap.channel]
        if not (tap.dy or tap.dx):
            return source
        if offset := _offset(tap):
            return self.filtered(source, [(offset, 1.0)])
        inside, value = (self.filtered(node, [((tap.dy, tap.dx, "zeros"), 1.0)]) for node in (self.one, source))
        return self.apply("where", inside, value, self.number(float(tap.wall)))

    def _draw(self, draw: Draw, channel: int) -> Node:
        cell = self.node("hash", (), draw.index)
        if draw.kind == "uniform":
            return self.node("uniform", (cell, self.number(channel)))
        size, turn = (self.node("fine uniform", (cell, self.number(c))) for c in (channel & ~1, channel | 1))
        radius = self.apply("sqrt", self.apply("mul", self.apply("log", size), self.number(-2)))
        angle = self.apply("mul", turn, self.number(math.tau))
        return self.apply("mul", radius, self.apply("sin" if channel % 2 else "cos", angle))

    def _linear(self, read: Read, weight: Floats, bias: Floats) -> list[Node]:
        """Outputs that each see one channel are depthwise filters, even if they were written as a full convolution."""
        offsets, sources = list(map(_offset, read)), np.array([self.values[t.value][t.channel].serial for t in read])
        seen = weight != 0
        if {*offsets} == {HERE} or not all(offsets) or (seen & (sources != sources[seen.argmax(1), None])).any():
            return self.layer(list(map(self._read, read)), weight, bias)
        nodes = []
        for tap, row, number in zip(seen.argmax(1).tolist(), weight.tolist(), bias.tolist(), strict=True):
            taps = [(offset, factor) for offset, factor in zip(offsets, row, strict=True) if offset and factor]
            source = self.values[read[tap].value][read[tap].channel]
            nodes.append(self.apply("add", self.filtered(source, taps), self.number(number)))
        return nodes

    def _reduced(self, op: str, run: Read) -> Node:
        cells, never = {tap[:4] for tap in run}, {"maximum": -math.inf, "minimum": math.inf}.get(op)
        nearer = {(v, c, y - int(np.sign(y)), x) for v, c, y, x in cells if y}
        if cells >= nearer | {(v, c, y, x - int(np.sign(x))) for v, c, y, x in cells if x}:
            # In a window without gaps, the cell at the wall is read anyway, so reading it again changes no extreme.
            run = tuple(tap._replace(wall="replicate") if tap.wall == never else tap for tap in run)
        nodes = list(map(self._read, run))
        while len(nodes) > 1:
            nodes = [
                self.apply(op, *nodes[i : i + 2]) if i + 1 < len(nodes) else nodes[i] for i in range(0, len(nodes), 2)
            ]
        return nodes[0]


def _runs(read: Read, count: int) -> list[Read]:
    size = len(read) // count
    return [read[start : start + size] for start in range(0, len(read), size)]


def _offset(tap: Tap) -> Offset | None:
    """None for a wall that holds a number other than zero."""
    if not (tap.dy or tap.dx):
        return HERE
    return (tap.dy, tap.dx, tap.wall) if isinstance(tap.wall, str) else None if tap.wall else (tap.dy, tap.dx, "zeros")

"""From nodes of the graph to the interpreter's code."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nca_props.engine.cpu import tiles
from nca_props.engine.cpu.graph import HERE, Node, Offset, ancestors
from nca_props.engine.cpu.simd import LANES
from nca_props.engine.cpu.tiles import SHORT, TALL, TAPS, TILE, Code, aligned

ZERO, DUMP, STEP_SIZE = 0, TILE, 2 * TILE
"""The first registers. The lanes that a vector has to spare are read from the first and written to the second."""


class Assembly:
    """Routines, each given as its outputs. `slots` says where on the canvas each node that is read from it lies."""

    def __init__(self, routines: Sequence[Sequence[Node]], slots: Mapping[Node, int]) -> None:
        nodes = ancestors(node for routine in routines for node in routine)
        fixed = {node: (3 + i) * TILE for i, node in enumerate(node for node in nodes if node.op == "constant")}
        self.constants = np.repeat(np.array([0, 0, 0, *(node.detail for node in fixed)], np.float32), TILE)
        """What the first registers hold."""
        self.size = len(self.constants)
        self.taps: dict[Offset, int] = {HERE: 0}
        self.draws: list[int] = []
        self._slots, self._fixed = slots, fixed | {node: STEP_SIZE for node in nodes if node.op == "knob"}
        self._instructions: list[tuple[int, int, int, int]] = []
        self._table: list[int] = []
        self._weights: list[Any] = [np.zeros(LANES)]
        self._length = LANES
        starts = np.array([0, *map(self._routine, routines)])
        weights = np.concatenate(self._weights, out=aligned(self._length), casting="unsafe")
        self.code = Code(np.array(self._instructions, np.int64), starts, np.array(self._table, np.uint32), weights)

    def _routine(self, outputs: Sequence[Node]) -> int:
        """Nodes that do the same thing, equally far from the canvas, share an instruction."""
        nodes = ancestors(outputs)
        self._uses = Counter([*outputs, *(arg for node in nodes for arg in node.args)])
        self._at, self._free = dict(self._fixed), list(range(len(self.constants), self.size, TILE))
        depths: dict[Node, int] = {}
        batches: dict[tuple[int, Any], list[Node]] = defaultdict(list)
        self._clamps: dict[Node, Node] = {}
        for node in nodes:
            depths[node] = 1 + max(map(depths.__getitem__, node.args), default=0)
            if node.op == "clamp" and node.args[0].op == "unit" and self._uses[node.args[0]] == 1:
                self._clamps[node.args[0]] = node
            elif node.op not in ("constant", "knob", "layer"):
                kind = node.args[0] if node.op == "unit" else node.op if node.args or node.op == "hash" else "gather"
                batches[depths[node], kind].append(node)
        for (_, kind), batch in sorted(batches.items(), key=lambda item: item[0][0]):
            if isinstance(kind, Node):
                self._layer(kind, batch)
            elif kind == "gather":
                self._gather(batch)
            elif kind == "hash":
                for node in batch:
                    self.draws.append(node.detail)
                    self._emit(tiles.HASH, len(self.draws), [self._write(node)])
            else:
                lines = [at for node in batch for at in (*map(self._read, node.args), self._write(node))]
                self._emit(tiles.OPCODES[kind], len(batch), lines)
        results = [*map(self._read, outputs), *[ZERO] * (-len(outputs) % LANES)]
        self._emit(tiles.OUTPUT, len(results), results)
        return len(self._instructions)

    def _gather(self, nodes: list[Node]) -> None:
        """Neighbouring channels under filters of one shape fill a vector."""
        vectors: dict[Any, dict[int, Node]] = defaultdict(dict)
        repeats: Counter[Any] = Counter()
        for node in nodes:
            slot, shape = self._slots[node.filter[0]], tuple(offset for offset, _ in node.filter[1])
            repeats[slot, shape] += 1
            vectors[slot - slot % LANES, shape, repeats[slot, shape]][slot % LANES] = node
        for (channel, shape, _), lanes in vectors.items():
            weights = np.zeros((len(shape), LANES))
            weights.T[list(lanes)] = [[weight for _, weight in node.filter[1]] for node in lanes.values()]
            results = [self._write(lanes[lane]) if lane in lanes else DUMP for lane in range(LANES)]
            taps = [divmod(self.taps.setdefault(offset, len(self.taps)), TAPS) for offset in shape]
            self._emit(tiles.GATHER, len(shape), [channel, *results, *(a * TAPS * TILE + b for a, b in taps)], weights)

    def _layer(self, layer: Node, units: list[Node]) -> None:
        """A clamp that is a unit's only reader, such as a ReLU, is applied on the way out of the panel."""
        tall = min(range(len(units) // TALL, -1, -1), key=lambda count: (count * TALL - len(units)) % SHORT)
        heights = [TALL] * tall + [SHORT] * -((tall * TALL - len(units)) // SHORT)
        rows, results = [unit.detail for unit in units], [self._clamps.get(unit, unit) for unit in units]
        lines = np.zeros((3 + len(layer.args), sum(heights)), np.float32)
        lines[0, : len(rows)], lines[3:, : len(rows)] = layer.detail.bias[rows], layer.detail.weight[rows].T
        lines[1:3].T[: len(rows)] = [node.clamped[1:] for node in results]
        registers = [*map(self._write, results), *[DUMP] * SHORT]
        first, inputs = 0, len(self._table) + sum(heights) + len(heights)
        for height in heights:
            opcode, table = tiles.TALL_PANEL if height == TALL else tiles.SHORT_PANEL, registers[first : first + height]
            self._emit(opcode, len(layer.args), [*table, inputs - len(self._table)], lines[:, first : first + height])
            first += height
        self._table += map(self._read, layer.args)

    def _emit(self, opcode: int, count: int, table: list[int], weights: Any = None) -> None:
        self._instructions.append((opcode, count, len(self._table), self._length * (weights is not None)))
        self._table += table
        if weights is not None:
            self._weights.append(weights.ravel())
            self._length += weights.size

    def _read(self, node: Node) -> int:
        """Registers are used again after their last read, so that a tile stays in the first cache."""
        self._uses[node] -= 1
        if not self._uses[node] and node not in self._fixed:
            self._free.append(self._at[node])
        return self._at[node]

    def _write(self, node: Node) -> int:
        if not self._free:
            self._free.append(self.size)
            self.size += TILE
        self._at[node] = self._free.pop()
        return self._at[node]

"""What a step makes of empty space under any draw, at the walls too, by interval arithmetic."""

import math
from itertools import product
from typing import Any

import numpy as np

from nca_props.engine.cpu.graph import NUMPY, Node
from nca_props.engine.cpu.lowering import Lowering
from nca_props.model.arrays import Floats

HUGE = 1e30
"""Stands for no bound. Unlike infinity, it gives zero when a mask turns it off."""
DRAWN = {
    "state": (0.0, 0.0),
    "fire": (0.0, 1.0),
    "hash": (0.0, 0.0),
    "uniform": (0.0, 1.0),
    "fine uniform": (1e-10, 1.0),
}
WINDING = {"sin", "cos", "silu", "gelu", "pow", "atan2"}
"""Every other function has its extremes where each operand is at an end of its range, or is zero."""


def from_nothing(graph: Lowering, step_size: float) -> Floats:
    """[channels, 2]: the least and the most that a cell can become if all that it sees is empty."""
    ranges: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for node in list(graph.nodes.values())[: max(output.serial for output in graph.outputs) + 1]:
            operands = [ranges[arg] for arg in node.args]
            if node.op in DRAWN:
                ranges[node] = DRAWN[node.op]
            elif node.op in ("constant", "knob"):
                ranges[node] = (step_size if node.op == "knob" else node.detail,) * 2
            elif node.op == "stencil":
                ends = ranges[node.detail[0]]
                terms = [[weight * end for end in ends] + [0.0] * (at[2] == "zeros") for at, weight in node.detail[1]]
                ranges[node] = sum(map(min, terms)), sum(map(max, terms))
            elif node.op == "layer":
                weight, ends = node.detail.weight, np.array(operands)
                sums = np.maximum(weight, 0) @ ends + np.minimum(weight, 0) @ ends[:, ::-1]
                ranges[node] = (sums + node.detail.bias[:, None]).tolist()
            else:
                ranges[node] = operands[0][node.detail] if node.op == "unit" else _applied(node.op, operands)
    return np.array([ranges[output] for output in graph.outputs])


def _applied(op: str, operands: list[tuple[float, float]]) -> tuple[float, float]:
    corners = [[low, 0.0, high] if low < 0 < high else [low, high] if low < high else [low] for low, high in operands]
    if op in ("lt", "le"):
        # The kernel rounds otherwise, so a near thing could go either way.
        corners[0] = [end * factor for end in corners[0] for factor in (0.999, 1.001)]
    values = [float(NUMPY[op](*map(np.float64, corner))) for corner in product(*corners)]
    if len(values) == 1:
        return values[0], values[0]
    if any(map(math.isnan, values)):
        certain = not all(math.isfinite(corner[0]) for corner in corners if len(corner) == 1)
        return (math.nan, math.nan) if certain else (-HUGE, HUGE)
    if op in WINDING or op == "eq" or (op == "div" and operands[1][0] <= 0 <= operands[1][1]):
        return -HUGE, HUGE
    return max(min(values), -HUGE), min(max(values), HUGE)

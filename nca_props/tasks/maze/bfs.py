"""Breadth-first search as a path-mask rule. `python -m nca_props.tasks.maze.bfs` writes the bundled weights.

The state is flood, age and path, each clamped to 0..1. Paths of d moves are complete after exactly 2d + 2 steps.
"""

import numpy as np
from safetensors.numpy import save_file

from nca_props.model.arrays import Tensors
from nca_props.model.subject import BUNDLED
from nca_props.tasks.maze.grid import neighbours

TICK = 2.0**-20
"""One step of age. A million steps stay below the clamp, and every sum is exact in float32."""


def bfs_weights() -> Tensors:
    _, wall, start, goal, flood, age, path = range(7)
    centre, sides = (1, 1), neighbours((1, 1))
    flooded, aged, arrived, *led = range(3 + len(sides))
    sense, bias = np.zeros((3 + len(sides), 7, 3, 3), np.float32), np.zeros(3 + len(sides), np.float32)

    # An open cell is flooded if it is the start, or it or a neighbour was flooded.
    for cell in (centre, *sides):
        sense[flooded, flood, *cell] = 1
    sense[flooded, [start, wall], *centre] = 1, -8

    sense[aged, [age, flood], *centre] = 1, TICK

    # The path begins at the goal once that is flooded...
    sense[arrived, [goal, flood], *centre] = 1
    bias[arrived] = -1

    # ...and spreads to each older neighbour. Flooded neighbours differ by exactly one tick.
    for unit, side in zip(led, sides, strict=True):
        sense[unit, age, *centre] = 1 / TICK
        sense[unit, [age, path], *side] = -1 / TICK, 1 / TICK
        bias[unit] = -1 / TICK

    merge = np.zeros((3, len(bias), 1, 1), np.float32)
    merge[0, flooded] = merge[1, aged] = merge[2, [arrived, *led]] = 1
    return {"rule.0.weight": sense, "rule.0.bias": bias, "rule.1.weight": merge}


if __name__ == "__main__":
    save_file(bfs_weights(), BUNDLED / "maze-bfs.safetensors")

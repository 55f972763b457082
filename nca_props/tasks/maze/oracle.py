"""The exact solver that every answer is judged against."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from nca_props.model.arrays import Floats, Mask
from nca_props.tasks.maze.grid import Cell, Maze


@dataclass(frozen=True, eq=False)
class Solution:
    length: int | None
    """Moves from start to goal. None if there is no path."""
    paths: Mask
    """The union of all shortest paths."""
    from_start: Floats


def solve(maze: Maze) -> Solution:
    from_start, from_goal = distances(maze.walls, [maze.start, maze.goal])
    length = from_start[maze.goal]
    if np.isinf(length):
        return Solution(None, np.zeros_like(maze.walls), from_start)
    return Solution(int(length), from_start + from_goal == length, from_start)


def distances(walls: Mask, sources: Sequence[Cell]) -> Floats:
    """[sources, H, W]: the moves to each cell, infinite where there is no way. The outermost cells must be walls."""
    free, width = ~walls.ravel(), walls.shape[1]
    cells = np.flatnonzero(free)
    beside = cells[:, None] + [-width, -1, 1, width]
    joined = free[beside]
    degrees = np.zeros(walls.size + 1, np.int32)
    degrees[cells + 1] = joined.sum(1)
    graph = csr_array((np.ones(joined.sum()), beside[joined], degrees.cumsum()), shape=(walls.size, walls.size))
    moves: Floats = dijkstra(graph, indices=[row * width + column for row, column in sources])
    return moves.reshape(-1, *walls.shape)

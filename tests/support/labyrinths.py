"""Mazes for tests, and a solver that shares nothing with the oracle."""

from collections import deque

import numpy as np
from safetensors.numpy import save_file

from nca_props.tasks.maze.grid import Maze


def moves_from(walls, source):
    moves, queue = {source: 0}, deque([source])
    while queue:
        y, x = queue.popleft()
        for cell in ((y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)):
            if not walls[cell] and cell not in moves:
                moves[cell] = moves[y, x] + 1
                queue.append(cell)
    return moves


def length_of(maze):
    return moves_from(maze.walls, maze.start).get(maze.goal)


def shortest_paths(maze):
    """Every one, as a set of cells."""
    left = moves_from(maze.walls, maze.goal)
    paths = [[maze.start]] if maze.start in left else []
    for _ in range(left.get(maze.start, 0)):
        paths = [
            [*path, cell]
            for path in paths
            for cell in left
            if left[cell] == left[path[-1]] - 1 and np.abs(np.subtract(cell, path[-1])).sum() == 1
        ]
    return [frozenset(path) for path in paths]


def cells_of(mask):
    return set(map(tuple, np.argwhere(mask).tolist()))


def published(zoo):
    """The 1,000 mazes of maze-dataset, each with its solution."""
    with np.load(zoo / "mazes" / "maze_dataset_dfs_13x13_n1000.npz") as data:
        columns = [data[name] for name in ("walls", "start", "goal", "path")]
    return [
        (Maze(walls > 0, tuple(start.tolist()), tuple(goal.tolist())), path > 0)
        for walls, start, goal, path in zip(*columns, strict=True)
    ]


def saved(folder, card="", tensors=None):
    """A maze checkpoint with these lines in its card."""
    path = folder / "model.safetensors"
    save_file(tensors or {"unused": np.zeros(1, np.float32)}, path)
    path.with_suffix(".toml").write_text(f'task = "maze"\n{card}')
    return path

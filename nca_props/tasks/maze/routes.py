"""Building a maze around a route, so that its path length is chosen and not waited for."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from nca_props.model.arrays import Mask
from nca_props.tasks.maze.grid import Cell, Maze, Size, neighbours

SLACK = 3
"""A route winds through about this many times the room that it needs."""
MOST_BENDS = 4000


def longest_route(size: Size) -> int:
    """The most moves that `wind` can fit: a corridor through every second row and column."""
    return 2 * (math.prod((side + 1) // 2 for side in size) - 1)


def wind(size: Size, moves: int, generator: np.random.Generator) -> list[Cell]:
    """A corridor that never touches itself. It fits in `size`, and its least row and column are 0."""
    rows, columns = ((side + 1) // 2 for side in size)
    wanted = SLACK * (moves // 2 + 2)
    rows = min(rows, max(math.isqrt(wanted) + 1, -(-wanted // columns)))
    tour = _tour(rows, min(columns, -(-wanted // rows)), generator)
    corridor = [cell for (y, x), (v, u) in pairwise(tour) for cell in ((2 * y, 2 * x), (y + v, x + u))]
    corridor.append((2 * tour[-1][0], 2 * tour[-1][1]))
    first = generator.integers(len(corridor) - moves)
    route = corridor[first : first + moves + 1]
    top, left = map(min, zip(*route, strict=True))
    return [(y - top, x - left) for y, x in route]


def lay(walls: Mask, route: Sequence[Cell]) -> Maze:
    """Open the route, and wall off only the cells that would be a short cut, so that it is a shortest path."""
    walls = walls.copy()
    due = {cell: moves for moves, cell in enumerate(route)}
    walls[tuple(zip(*route, strict=True))] = False
    front, seen, moves = {route[0]}, {route[0]}, 0
    while front:
        moves += 1
        front = _spread(walls, front) - seen
        for cell in front - due.keys():
            walls[cell] = any(due.get(other, 0) > moves + 1 for other in neighbours(cell))
        front = {cell for cell in front if not walls[cell]}
        seen |= front
    return Maze(walls, route[0], route[-1])


def cut(maze: Maze, moves: int) -> Maze:
    """Disconnect the endpoints with walls this many moves from the start, which must be fewer than the path has."""
    near = front = {maze.start}
    for _ in range(moves):
        front = _spread(maze.walls, front) - near
        near = near | front
    walls, far = maze.walls.copy(), {maze.goal}
    front = set(far)
    while front:
        front = _spread(walls, front) - far
        for cell in front & near:
            walls[cell] = True
        front -= near
        far |= front
    return Maze(walls, maze.start, maze.goal)


def _spread(walls: Mask, cells: Collection[Cell]) -> set[Cell]:
    return {other for cell in cells for other in neighbours(cell) if not walls[other]}


def _tour(rows: int, columns: int, generator: np.random.Generator) -> list[Cell]:
    """A random path through every point of a lattice: a serpentine, with its ends rejoined to their neighbours."""
    tour = [(y, columns - 1 - x if y % 2 else x) for y in range(rows) for x in range(columns)]
    for other_end, direction in generator.integers((2, 4), size=(min(12 * len(tour), MOST_BENDS), 2)).tolist():
        if other_end:
            tour.reverse()
        y, x = neighbours(tour[0])[direction]
        if 0 <= y < rows and 0 <= x < columns:
            joint = tour.index((y, x))
            tour[:joint] = tour[:joint][::-1]
    return tour

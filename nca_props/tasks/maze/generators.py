"""Drawing mazes: the walls by one of four generators, then the endpoints."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from nca_props.model.arrays import Mask
from nca_props.tasks.maze.grid import Cell, Maze, Size, any_cell, neighbours, ringed
from nca_props.tasks.maze.oracle import distances, solve
from nca_props.tasks.maze.routes import cut, lay, longest_route, wind

REDRAWS = 400
STARTS_TRIED = 8
SMALLEST_ROOM = 3


def scattered(size: Size, density: float, generator: Generator) -> Mask:
    return generator.random(size) < density


def caves(size: Size, density: float, generator: Generator) -> Mask:
    """Smoothed noise, whose lowest share is rock."""
    heights = ndimage.gaussian_filter(generator.standard_normal(size), 1.0)
    rock: Mask = heights < np.quantile(heights, density)
    return rock


def backtracker(size: Size, density: float, generator: Generator) -> Mask:
    """Corridors without loops, dug depth first through every second cell."""
    walls = np.ones(size, bool)
    unvisited = {(y, x) for y in range((size[0] + 1) // 2) for x in range((size[1] + 1) // 2)}
    walls[::2, ::2] = False
    row, column = any_cell(~walls[::2, ::2], generator)
    trail = [(row, column)]
    while trail:
        unvisited.discard(trail[-1])
        if ways := [cell for cell in neighbours(trail[-1]) if cell in unvisited]:
            trail.append(ways[generator.integers(len(ways))])
            walls[trail[-2][0] + trail[-1][0], trail[-2][1] + trail[-1][1]] = False
        else:
            trail.pop()
    return walls


def rooms(size: Size, density: float, generator: Generator) -> Mask:
    """Rooms split in two until they are small. Walls are on odd lines and doors on even ones, so none is blocked."""
    walls = np.zeros(size, bool)
    unsplit = [walls]
    while unsplit:
        room = unsplit.pop()
        room = room if room.shape[0] >= room.shape[1] else room.T
        if lines := range(SMALLEST_ROOM, len(room) - SMALLEST_ROOM, 2):
            line = lines[generator.integers(len(lines))]
            room[line] = True
            room[line, 2 * generator.integers((room.shape[1] + 1) // 2)] = False
            unsplit += [room[:line], room[line + 1 :]]
    return walls


GENERATORS: dict[str, Callable[[Size, float, Generator], Mask]] = {
    "random": scattered,
    "backtracker": backtracker,
    "caves": caves,
    "rooms": rooms,
}
WITH_DENSITY = ("random", "caves")


@dataclass(frozen=True)
class Distribution:
    generator: str
    size: Size
    wall_density: float
    min_distance: int = 1
    """Between the endpoints, in rows plus columns. It is at most half of what the size allows."""
    path_length: int | None = None
    disconnected: bool = False

    def draw(self, generator: Generator) -> Maze:
        # Endpoints side by side cannot be cut apart.
        fewest = 2 if self.disconnected else 1
        if self.path_length:
            maze = self._with_length(max(self.path_length, fewest), generator)
        else:
            maze = self._solvable(max(min(self.min_distance, sum(self.size) // 2 - 1), fewest), generator)
        return cut(maze, int(generator.integers(1, solve(maze).length or 0))) if self.disconnected else maze

    def _walls(self, generator: Generator) -> Mask:
        return ringed(GENERATORS[self.generator](self.size, self.wall_density, generator))

    def _solvable(self, apart: int, generator: Generator) -> Maze:
        """Endpoints on any two open cells, with the whole maze redrawn until they are connected."""
        for _ in range(REDRAWS):
            walls = self._walls(generator)
            regions, count = ndimage.label(~walls)
            # Two cells of a large maze are rarely connected, so each of its draws gets several pairs.
            for _ in range(1 + walls.size // 2048 if count else 0):
                start, goal = any_cell(~walls, generator), any_cell(~walls, generator)
                if regions[start] == regions[goal] and _apart(start, goal) >= apart:
                    return Maze(walls, start, goal)
        # With so many walls that no draw is solvable, a way is opened through them.
        return self._with_length(min(apart, longest_route(self.size)), generator)

    def _with_length(self, moves: int, generator: Generator) -> Maze:
        """The walls are left as drawn if they have a path of this length. Otherwise one is laid through them."""
        walls = self._walls(generator)
        if not walls.all():
            starts = [any_cell(~walls, generator) for _ in range(STARTS_TRIED)]
            for start, goals in zip(starts, distances(walls, starts) == moves, strict=True):
                if goals.any():
                    return Maze(walls, start, any_cell(goals, generator))
        route = np.array(wind(self.size, moves, generator))
        route += 1 + generator.integers(self.size - route.max(0))
        return lay(walls, [(y, x) for y, x in route.tolist()])


def _apart(start: Cell, goal: Cell) -> int:
    return abs(start[0] - goal[0]) + abs(start[1] - goal[1])

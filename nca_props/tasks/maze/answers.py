"""From a model's output to the path that it claims, and whether that is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nca_props.model.arrays import Floats, Mask
from nca_props.tasks.maze.grid import Maze, neighbours
from nca_props.tasks.maze.oracle import Solution, solve


@dataclass(frozen=True, eq=False)
class Marker:
    """It marks answers to one maze. An answer is a mask of marked cells, or a field of distances to the goal."""

    maze: Maze
    solution: Solution
    shortest: bool = True
    """Otherwise any valid path will do."""

    def marked(self, answer: NDArray[Any]) -> Mask:
        return answer if answer.dtype == bool else descend(answer, self.maze)

    def right(self, answer: NDArray[Any]) -> bool:
        """The same as having no fault, but quick to refuse: it is asked at every step."""
        marked, length = self.marked(answer), self.solution.length
        if length and self.shortest and (marked.sum() <= length or (marked & ~self.solution.paths).any()):
            return False
        return self.fault(answer) is None

    def fault(self, answer: NDArray[Any]) -> str | None:
        maze, solution, marked = self.maze, self.solution, self.marked(answer)
        joins = marked[maze.start] and marked[maze.goal]
        if answer.dtype != bool and not joins:
            # A descent that gets nowhere is how a distance field says that there is no path.
            return "looped" if solution.length else None
        if not solution.length:
            return "false path" if self._between(marked) else None
        if np.array_equal(marked, solution.paths):
            return None
        if (marked & maze.walls).any():
            return "through a wall"
        regions, count = ndimage.label(marked)
        if not joins or regions[maze.start] != regions[maze.goal]:
            return "broken" if self._between(marked) else "no path"
        if not self.shortest:
            return "stray cells" if count > 1 or self._between(marked & (_beside(marked) < 2)) else None
        own = solve(Maze(~marked, maze.start, maze.goal))
        if own.length != solution.length:
            return "not shortest"
        return None if np.array_equal(marked, own.paths) else "stray cells"

    def error(self, answer: NDArray[Any]) -> float:
        """Cells marked off every shortest path or missing along it, over its cells. 0 is right, and 1 is no answer."""
        if self.right(answer):
            return 0.0
        marked, solution = self.marked(answer), self.solution
        if not solution.length:
            return self._between(marked) / sum(self.maze.size)
        missing = solution.length + 1 - len(np.unique(solution.from_start[marked & solution.paths]))
        return max(missing + int((marked & ~solution.paths).sum()), 1) / (solution.length + 1)

    def _between(self, marked: Mask) -> int:
        """How many cells are marked besides the endpoints."""
        return int(marked.sum()) - int(marked[self.maze.start]) - int(marked[self.maze.goal])


def descend(field: Floats, maze: Maze) -> Mask:
    """The cells visited by stepping from the start to the lowest open neighbour, until the goal or a loop."""
    visited, cell = np.zeros_like(maze.walls), maze.start
    while not visited[cell]:
        visited[cell] = True
        ways = [other for other in neighbours(cell) if not maze.walls[other]]
        if ways and cell != maze.goal:
            cell = min(ways, key=field.item)
    return visited


def _beside(marked: Mask) -> NDArray[Any]:
    """How many marked neighbours each cell has."""
    return np.asarray(sum(np.roll(marked, by, axis) for by in (-1, 1) for axis in (0, 1)))

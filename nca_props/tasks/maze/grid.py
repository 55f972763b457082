"""A maze as data, its text form and its symmetries."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from nca_props.model.arrays import Mask
from nca_props.records.errors import InputError

LARGEST_SIDE = 256

Cell: TypeAlias = tuple[int, int]
Size: TypeAlias = tuple[int, int]

TURNS: dict[str, Callable[[Any], Any]] = {
    "rotate90": lambda grid: np.rot90(grid, -1),
    "rotate180": lambda grid: np.rot90(grid, 2),
    "rotate270": np.rot90,
    "mirror": np.fliplr,
    "flip": np.flipud,
    "transpose": np.transpose,
    "antitranspose": lambda grid: np.rot90(grid, 2).T,
    "swap": lambda grid: grid,
}
"""What each symmetry does to a grid. `swap` leaves it alone, and exchanges the endpoints."""


@dataclass(frozen=True, eq=False)
class Maze:
    walls: Mask
    """[H + 2, W + 2]: the maze inside its ring of walls."""
    start: Cell
    goal: Cell

    @property
    def size(self) -> Size:
        return self.walls.shape[0] - 2, self.walls.shape[1] - 2

    @property
    def wall_count(self) -> int:
        return int(self.walls[1:-1, 1:-1].sum())

    @property
    def text(self) -> str:
        """Rows from the top, as in S.#/..G. The ring is left out."""
        letters = np.where(self.walls, "#", ".")
        letters[self.start], letters[self.goal] = "S", "G"
        return "/".join(map("".join, letters[1:-1, 1:-1]))

    @classmethod
    def of(cls, text: str) -> "Maze":
        """The inverse of `text`."""
        letters = np.pad([list(row) for row in text.split("/")], 1, constant_values="#")
        return cls(letters == "#", first_cell(letters == "S"), first_cell(letters == "G"))

    def plane(self, name: str) -> Mask:
        """The cells that are `wall`, `start`, `goal`, or none of them: `empty`."""
        if name == "wall":
            return self.walls
        if name == "empty":
            return ~(self.walls | self.plane("start") | self.plane("goal"))
        marked = np.zeros_like(self.walls)
        marked[self.start if name == "start" else self.goal] = True
        return marked

    def turned(self, symmetry: str) -> "Maze":
        walls, start, goal = (TURNS[symmetry](self.plane(name)) for name in ("wall", "start", "goal"))
        start, goal = (goal, start) if symmetry == "swap" else (start, goal)
        return Maze(walls.copy(), first_cell(start), first_cell(goal))


class MazeText:
    """The domain of the `maze` key."""

    def parse(self, given: object) -> str:
        # Lines may be indented, as in a string of Python. Beside slashes, a space can only be a cell.
        written = str(given).upper()
        if "/" in written.strip() and " " in written.strip("\r\n").replace(" / ", "/"):
            raise InputError("has a space in it. Write . for an open cell, as in S.#/..G.")
        rows = [row.strip() for row in re.split(r"/|\r?\n", written.strip())]
        text = "/".join(rows)
        if not re.fullmatch(r"[.#SG/]+", text) or len(set(map(len, rows))) != 1:
            raise InputError("is not rows of equal length like S.#/..G, where # is a wall and . is open.")
        if text.count("S") != 1 or text.count("G") != 1:
            raise InputError("needs exactly one start S and one goal G.")
        if max(len(rows), len(rows[0])) > LARGEST_SIDE:
            raise InputError(f"is over the limit of {LARGEST_SIDE} cells a side.")
        return text

    def show(self, value: str) -> str:
        return value


def ringed(walls: Mask) -> Mask:
    return np.pad(walls, 1, constant_values=True)


def neighbours(cell: Cell) -> tuple[Cell, ...]:
    """Up, left, down, right."""
    row, column = cell
    return (row - 1, column), (row, column - 1), (row + 1, column), (row, column + 1)


def first_cell(marked: Mask) -> Cell:
    return divmod(int(marked.argmax()), len(marked[0]))


def any_cell(marked: Mask, generator: np.random.Generator) -> Cell:
    cells = np.flatnonzero(marked)
    return divmod(int(cells[generator.integers(len(cells))]), len(marked[0]))

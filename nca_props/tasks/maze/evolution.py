"""Adversarial evolution: the training mazes are a population, and their fitness is the model's loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nca_props.model.arrays import Floats, Ints, Mask
from nca_props.tasks.maze.grid import Maze, any_cell, first_cell
from nca_props.tasks.maze.oracle import solve

EASY_LOSS = 0.01
"""The population evolves once a batch's loss is below this..."""
GENERATION_GAP = 10
"""...and this many updates have passed since it last did."""
CHILDREN = 64
FLIP_RATE = 0.1
MOVE_RATE = 0.05
MUTATIONS_TRIED = 20


@dataclass(frozen=True, eq=False)
class Population:
    cells: Mask
    """[N, 4, H, W]: each maze's walls, start, goal, and the union of its shortest paths."""
    lengths: Ints
    losses: Floats
    """As last measured, or NaN."""

    @classmethod
    def of(cls, mazes: Sequence[Maze]) -> "Population":
        solutions = [solve(maze) for maze in mazes]
        cells = [
            [maze.walls, maze.plane("start"), maze.plane("goal"), solution.paths]
            for maze, solution in zip(mazes, solutions, strict=True)
        ]
        lengths = np.array([solution.length for solution in solutions], np.int64)
        return cls(np.array(cells), lengths, np.full(len(mazes), np.nan, np.float32))

    def mazes(self, chosen: Ints) -> list[Maze]:
        return [Maze(walls, first_cell(start), first_cell(goal)) for walls, start, goal, _ in self.cells[chosen]]

    def paths(self, chosen: Ints) -> Mask:
        return np.asarray(self.cells[chosen, -1])


Measure = Callable[[Population, Ints], Floats]
"""The model's loss on the chosen mazes."""


def evolve(population: Population, measure: Measure, generator: np.random.Generator) -> None:
    """Add the children of random parents, and drop as many mazes of the lowest loss, whether old or new."""
    count = len(population.losses)
    parents = population.mazes(generator.integers(count, size=CHILDREN))
    children = Population.of([mutate(parent, generator) for parent in parents])
    for mazes in (population, children):
        unmeasured = np.flatnonzero(np.isnan(mazes.losses))
        for first in range(0, len(unmeasured), CHILDREN):
            chosen = unmeasured[first : first + CHILDREN]
            mazes.losses[chosen] = measure(mazes, chosen)
    dropped = np.argsort(np.concatenate([population.losses, children.losses]), kind="stable")[:CHILDREN]
    places, kept = dropped[dropped < count], np.setdiff1d(np.arange(CHILDREN), dropped - count)
    for name, array in vars(population).items():
        array[places] = getattr(children, name)[kept]


def mutate(parent: Maze, generator: np.random.Generator) -> Maze:
    """A child that can be solved. If no mutation gives one, the parent itself."""
    inside = np.pad(np.ones(parent.size, bool), 1)
    for _ in range(MUTATIONS_TRIED):
        walls = parent.walls ^ (inside & (generator.random(inside.shape) < FLIP_RATE))
        start, goal = (
            any_cell(inside, generator) if generator.random() < MOVE_RATE else end
            for end in (parent.start, parent.goal)
        )
        walls[start] = walls[goal] = False
        if solve(child := Maze(walls, start, goal)).length:
            return child
    return parent

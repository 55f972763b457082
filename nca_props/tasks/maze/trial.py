"""One maze given to the model: what is watched at each step, and what is made of it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nca_props.model.arrays import Mask
from nca_props.records.condition import derive_rng
from nca_props.records.outcome import Outcome
from nca_props.tasks.maze.grid import TURNS, Maze
from nca_props.tasks.maze.judging import Judge
from nca_props.tasks.maze.oracle import solve

STEPS_A_MOVE = 4
"""A failed trial runs on to this many updates a move, twice what a breadth-first search needs, or twice its budget."""
MOST_OVERTIME = 4096
SETTLED = 8
"""Steps in a row that an answer must be right before it counts as found late, or as found and then lost."""


class Trial:
    """The answer at step `steps` decides. The steps before and after it only tell kinds of failure apart."""

    def __init__(self, maze: Maze, steps: int, fire_rate: float, rng: int, shortest: bool, symmetry: str = "") -> None:
        """With a symmetry, both the maze and its fire masks are turned by it."""
        self.maze = maze.turned(symmetry) if symmetry else maze
        self.steps, self.fire_rate, self.rng = steps, fire_rate, rng
        self.judge = Judge(self.maze, solve(self.maze), shortest)
        self.watcher: Callable[[int, NDArray[Any]], None] | None = None
        self.done = False
        self.answer: NDArray[Any] = np.zeros_like(self.maze.walls)
        """At step `steps`, once that has been seen."""
        self._shape, self._turn = maze.walls.shape, TURNS[symmetry or "swap"]
        self._draws = np.random.default_rng(derive_rng(rng, "fire"))
        moves = self.judge.solution.length or sum(maze.size)
        ample = max(2 * steps, math.ceil(STEPS_A_MOVE * (moves + 1) / fire_rate))
        self._limit = min(ample, steps + MOST_OVERTIME) + SETTLED
        self._seen, self._right_since, self._was_settled = 0, 0, False
        self._failure: str | None = None

    def fires(self) -> Mask:
        """The cells that update at the next step."""
        fires: Mask = self._turn(self._draws.random(self._shape, np.float32) < self.fire_rate)
        return fires

    def see(self, answer: NDArray[Any], changed: bool, finite: bool) -> None:
        """Take the answer of the next step."""
        self._seen += 1
        if self._seen <= self.steps:
            self.answer = answer
            if self.watcher:
                self.watcher(self._seen, answer)
        if not finite:
            self._failure, self.done = self._failure or "non-finite", True
            return
        if changed:
            self._right_since = (self._right_since or self._seen) if self.judge.right(answer) else 0
        settled = bool(self._right_since) and self._seen - self._right_since + 1 >= SETTLED
        if self._seen < self.steps:
            # Before a model has done anything, it rightly shows no path between disconnected endpoints.
            self._was_settled |= settled and bool(self.judge.solution.length)
        elif self._seen == self.steps:
            self._failure = None if self._right_since else "lost" if self._was_settled else self.judge.fault(answer)
            self.done = self._failure in (None, "lost")
        else:
            self._failure = "too few steps" if settled else self._failure
            self.done = settled or self._seen >= self._limit

    def outcome(self) -> Outcome:
        finite, solution = self._failure != "non-finite", self.judge.solution
        error = self.judge.error(self.answer) if finite else math.inf
        found = None if self._failure else self._right_since
        return Outcome(
            survived=not self._failure,
            error=error,
            failure=self._failure,
            strain=found / self.steps if found else 1 + min(error, 1),
            cost=self._seen * self.maze.walls.size,
            measures={
                "final_loss": float((self.judge.marked(self.answer) != solution.paths).mean()) if finite else math.inf,
                "recovery_time": found,
                "path_length": solution.length or 0,
            },
        )


def agreement(plain: Outcome, turned: Outcome) -> Outcome:
    """A symmetry trial survives if the model is right on both mazes, or on neither."""
    agree = plain.survived == turned.survived
    return Outcome(
        survived=agree,
        error=0.0 if agree else max(plain.error, turned.error),
        failure=None if agree else "asymmetric",
        strain=abs(plain.strain - turned.strain),
        cost=plain.cost + turned.cost,
        measures=turned.measures,
    )

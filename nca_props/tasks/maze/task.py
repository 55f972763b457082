"""Pathfinding as a task. The maze lies in the state's first channels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nca_props.records.report import Term
from nca_props.runner.card import MOST_STEPS, TrialCard
from nca_props.runner.runner import Runner
from nca_props.runner.task import Episode, Task
from nca_props.runner.trial import Trial
from nca_props.tasks.maze.answers import Marker
from nca_props.tasks.maze.axes import DRAWN_BY
from nca_props.tasks.maze.card import SIZE, MazeCard
from nca_props.tasks.maze.generators import Distribution
from nca_props.tasks.maze.grid import TURNS, Maze
from nca_props.tasks.maze.judge import MazeJudge
from nca_props.tasks.maze.oracle import solve
from nca_props.tasks.maze.plan import MazePlan

LONGEST_SPELLED = 72
"""A description spells out a maze of up to 8x8."""


class Pathfinding(Task):
    name = "maze"
    statement = "find a shortest path"
    common = ("steps", "fire_rate", "seed_noise")
    measures = {
        "error": Term(
            title="error",
            meaning="Cells marked off every shortest path or missing along it, over the path's cells. "
            "0 is right, and 1 is no answer.",
        ),
        "recovery_time": Term(title="right from", unit="steps", meaning="The step from which the answer stayed right."),
        "final_loss": Term(
            title="cells wrong", meaning="The share of cells whose mark differs from the union of all shortest paths."
        ),
    }
    failures = {
        "too few steps": "Given more steps, it finds the answer.",
        "lost": "It had the answer, and did not keep it.",
        "no path": "Nothing is marked between the endpoints.",
        "broken": "The marks do not join the endpoints.",
        "through a wall": "A wall is marked.",
        "not shortest": "The path is longer than it need be.",
        "stray cells": "There are marks besides the path.",
        "looped": "The descent of the distance field never reaches the goal.",
        "false path": "There are marks between endpoints that are not connected.",
        "asymmetric": "It solves only one of the maze and its image.",
    }

    def __init__(self, card: MazeCard) -> None:
        shared = {key: value for key, value in card if key in TrialCard.model_fields}
        self.mazes, self.card, self.inputs = card, TrialCard(**shared, threshold=0), len(card.inputs)
        self.searched = {"steps": (1, min(16 * card.steps, MOST_STEPS)), "fire_rate": (0.25, 1.0)}

    def start(self, settings: Mapping[str, Any], generator: np.random.Generator) -> Episode:
        drawn_by = {key: settings[key] for key in DRAWN_BY}
        maze = (
            Maze.of(settings["maze"])
            if settings["maze"]
            else Distribution(min_distance=self.mazes.min_distance, **drawn_by).draw(generator)
        )
        symmetry = settings["symmetry"]
        maze = maze.turned(symmetry) if symmetry else maze
        state = np.zeros((self.channels, *maze.walls.shape), np.float32)
        state[: self.inputs] = [maze.plane(name) for name in self.mazes.inputs]
        marker = Marker(maze, solve(maze), settings["demand"] == "shortest")
        return Episode(state, marker, seed=(0, 0), turn=TURNS[symmetry] if symmetry else None)

    def describe(self, episode: Episode) -> str:
        maze, length = episode.truth.maze, episode.truth.solution.length
        path = f"a path of {length} move{'s' * (length != 1)}" if length else "no path"
        spelled = f" ({maze.text})" if len(maze.text) <= LONGEST_SPELLED else ""
        return (
            f"{SIZE.show(maze.size)} maze with {maze.wall_count} wall{'s' * (maze.wall_count != 1)} and {path}{spelled}"
        )

    def judge(self, trial: Trial) -> MazeJudge:
        card = self.mazes
        if card.masks:
            return MazeJudge(
                trial, self.inputs + card.output_channel % (self.channels - self.inputs), card.mark_threshold
            )
        return MazeJudge(trial, card.output_channel % self.channels, None)

    def plan(self, runner: Runner) -> MazePlan:
        return MazePlan(runner, self.mazes)

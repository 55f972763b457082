"""Fine-tuning: part of each batch has paths about as long as those that fail, and the rest is training mazes."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from nca_props.model.arrays import Tensors
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError
from nca_props.records.space import Space
from nca_props.runner.runner import Runner
from nca_props.tasks.curriculum import Curriculum
from nca_props.tasks.maze.card import MazeCard
from nca_props.tasks.maze.training import BATCH, MazeTrainee
from nca_props.tasks.registry import start_runner
from nca_props.tasks.training import Run

STEPS_A_MOVE = 1.25
"""A path is never scored sooner. News of one end reaches the other at one move a step, so no rule can do with less
than one; a learned rule floods from both ends, and needs little more."""
SHIFTED = BATCH // 3
"""Mazes with long paths in each batch. The rest keep it solving its training mazes."""


class MazeTuner(MazeTrainee):
    power = 0.5
    """The loss of a broken path would drown that of a stray cell in a training maze."""

    def __init__(self, subject: Subject, space: Space, held_out: Collection[str], run: Run) -> None:
        card = MazeCard.of(subject.card, subject.name)
        if not card.masks or card.fire_rate != 1:
            raise InputError(f"{subject.name} is not a synchronous path-mask rule, the only maze model it can harden.")
        super().__init__(card, subject.tensors, run)
        self.subject, self.space = subject, space
        rays = [ray for ray in space.rays if ray.name == "path_length-above" and ray.axis not in held_out]
        in_time = {
            ray.name: [space.condition(ray.at(level)) for level in ray.levels if STEPS_A_MOVE * level <= card.steps]
            for ray in rays
        }
        self.curriculum = Curriculum(rays, in_time)

    def backward(self, update: int, generator: np.random.Generator) -> float:
        mazes, fewest_steps = [], self.card.steps // 2
        for _ in range(SHIFTED if self.curriculum.active else 0):
            name, level = self.curriculum.draw(generator)
            self.curriculum.record(name, level)
            moves = self.curriculum.conditions[name][level]["path_length"]
            mazes.append(replace(self.distribution, path_length=moves).draw(generator))
            fewest_steps = max(fewest_steps, math.ceil(STEPS_A_MOVE * moves))
        return self.learn(mazes, fewest_steps, generator)

    def current(self) -> Runner:
        tensors = {name: tensor.detach().numpy() for name, tensor in self.parameters.items()}
        return start_runner(replace(self.subject, tensors=tensors, card=self.subject.card | {"weights": ""}))

    def topics(self) -> set[str]:
        return {"steps", *self.curriculum.topics()}

    def training(self) -> dict[str, Any]:
        drawn = {key: self.space.axis(key).extent(given) for key, given in super().training().items()}
        return self.card.training | self.curriculum.training(self.space, drawn)

    def memory(self) -> Tensors:
        return super().memory() | self.curriculum.memory()

    def recall(self, memory: Tensors) -> None:
        super().recall(memory)
        self.curriculum.recall(memory)

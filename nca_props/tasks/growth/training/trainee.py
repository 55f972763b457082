"""A growth model under training, and the card that says what it has been shown."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nca_props.engine.rollout import Rollout
from nca_props.model.arrays import Floats, Tensors
from nca_props.model.rule import Rule
from nca_props.records.errors import InputError
from nca_props.records.writing import write_files
from nca_props.runner.card import CANVAS
from nca_props.tasks.growth.task import GrowthRunner
from nca_props.tasks.growth.training import gradients, weights
from nca_props.tasks.growth.training.pool import Pool, Regime
from nca_props.tasks.training import Run

BATCH = 8
ROLLOUT = (1 / 2, 3 / 4)
"""The shortest and the longest rollout, as shares of the card's `steps`."""
MOST_CELL_STEPS = 1 << 24
"""A rollout is kept whole until its gradient is known. With 16 channels this is 1 GB."""


class GrowthTrainee:
    power = 1.0
    """Each rollout's loss is raised to this."""

    def __init__(self, runner: GrowthRunner, rule: Rule[Floats], regime: Regime, device: str) -> None:
        self.runner, self.rule, self.pool = runner, weights.trainable(rule, device), Pool(runner, regime)
        self.parameters = weights.parameters(self.rule)
        self.rollout = [max(round(share * runner.task.card.steps), 1) for share in ROLLOUT]
        self.ages: list[int] = []
        """The fewest and the most steps after which a state has been scored."""
        if self.rollout[1] * runner.task.card.canvas[0] * runner.task.card.canvas[1] > MOST_CELL_STEPS:
            raise InputError(
                f"{self.rollout[1]:,} steps on a {CANVAS.show(runner.task.card.canvas)} canvas are over the limit of "
                f"{MOST_CELL_STEPS:,} cell steps for training. Scale the target down, as `train --size 64` does."
            )

    def backward(self, update: int, generator: np.random.Generator) -> float:
        return self.learn(self.draw_steps(generator), [], generator)

    def draw_steps(self, generator: np.random.Generator) -> int:
        return int(generator.integers(self.rollout[0], self.rollout[1] + 1))

    def learn(self, steps: int, given: Sequence[Rollout], generator: np.random.Generator) -> float:
        """One batch: the given rollouts, and the rest from the pool."""
        drawn = self.pool.draw(BATCH - len(given), steps, generator)
        rollouts = [*drawn, *given]
        scored = gradients.backward(self.rule, rollouts, self.power)
        self.pool.put_back(drawn, [end.state for end in scored[: len(drawn)]])
        ages = self.ages + [rollout.start + rollout.steps for rollout in rollouts]
        self.ages = [min(ages), max(ages)]
        return float(np.mean([end.loss for end in scored]))

    def checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        tensors, convention = weights.stored(self.rule, self.runner.task.card)
        card = (
            self.runner.task.card.model_dump(mode="json", exclude_none=True)
            | convention
            | {"training": self.training()}
        )
        return tensors, {key: card[key] for key in ("format", "task", *card) if card[key] != {}}

    def training(self) -> dict[str, Any]:
        return self.runner.task.card.training | {"steps": self.ages}

    def memory(self) -> Tensors:
        return self.pool.memory() | {"ages": np.array(self.ages, np.int64)}

    def recall(self, memory: Tensors) -> None:
        self.pool.recall(memory)
        self.ages = memory["ages"].tolist()


def target_name(target: Path, run: Run) -> str:
    """What the new card calls its target: the file itself if it lies beside the checkpoint, or else a copy there."""
    beside = target.absolute().parent.resolve() == run.out.absolute().parent.resolve()
    return target.name if beside else f"{run.out.stem}-target{target.suffix}"


def copy_target(target: Path, run: Run) -> None:
    copy, data = run.out.with_name(target_name(target, run)), target.read_bytes()
    if not copy.exists():
        write_files({copy: data})
    elif copy.read_bytes() != data:
        raise InputError(f"{copy} exists and is another target. Move it, or choose another --out.")

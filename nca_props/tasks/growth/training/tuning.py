"""Fine-tuning: half of each batch comes from a pool, as in training, and half from trials of shifted conditions."""

from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from nca_props.engine.choice import engine_for
from nca_props.engine.rollout import Engine, Rollout
from nca_props.model.arrays import Floats, Tensors
from nca_props.model.rule import Rule
from nca_props.records.axis import Ray
from nca_props.records.condition import Case, Condition
from nca_props.runner.card import MOST_STEPS
from nca_props.runner.trial import Trial
from nca_props.tasks.curriculum import Curriculum, topic
from nca_props.tasks.growth.task import GrowthRunner, growth_runner
from nca_props.tasks.growth.training.pool import Regime, fresh_trial
from nca_props.tasks.growth.training.trainee import BATCH, GrowthTrainee
from nca_props.tasks.growth.training.weights import frozen

POOL = 256
"""Smaller than training's, so that its states grow old within a short run."""


class GrowthTuner(GrowthTrainee):
    power = 0.5
    """A failure's loss is a thousand times a healthy rollout's, and would drown it."""

    def __init__(self, runner: GrowthRunner, rule: Rule[Floats], held_out: Collection[str], device: str) -> None:
        damage, severity = (runner.space.axis(key).trained or () for key in ("damage", "severity"))
        shapes = tuple(shape for shape in damage if shape not in held_out) if any(severity) else ()
        super().__init__(runner, rule, Regime(POOL, shapes, max(severity, default=0)), device)
        # Growing in fewer steps is a race, not a robustness. Equal updates would count the fire rate twice.
        rays = [r for r in runner.space.rays if r.main and r.name != "steps-below" and r.variant != "equal updates"]
        self.curriculum = Curriculum(rays, {r.name: self._unclipped(r) for r in rays if topic(r) not in held_out})

    def backward(self, update: int, generator: np.random.Generator) -> float:
        steps, engine = self.draw_steps(generator), self.engine()
        lessons = []
        for _ in range(BATCH // 2 if self.curriculum.active else 0):
            name, level = self.curriculum.draw(generator)
            trial = fresh_trial(self.runner, self.curriculum.conditions[name][level], generator)
            if lesson := window(trial, engine, steps, generator):
                lessons.append(lesson)
                self.curriculum.record(name, level)
        return self.learn(steps, lessons, generator)

    def engine(self) -> Engine:
        """It runs the weights as they stand, on the CPU, which is quicker than a card at single trials."""
        return engine_for(frozen(self.rule))

    def current(self) -> GrowthRunner:
        return growth_runner(self.runner.task.card, self.runner.task.target, self.engine())

    def topics(self) -> set[str]:
        return {"steps", *self.pool.regime.damage, *self.curriculum.topics()}

    def training(self) -> dict[str, Any]:
        return self.runner.task.card.training | self.curriculum.training(self.runner.space, {"steps": self.ages})

    def memory(self) -> Tensors:
        return super().memory() | self.curriculum.memory()

    def recall(self, memory: Tensors) -> None:
        super().recall(memory)
        self.curriculum.recall(memory)

    def _unclipped(self, ray: Ray) -> list[Condition]:
        def visible(condition: Condition) -> bool:
            return not self.runner.trial(Case(condition, 0)).episode.clipped

        return list(takewhile(visible, (self.runner.space.condition(ray.at(level)) for level in ray.levels)))


def window(trial: Trial, engine: Engine, steps: int, generator: np.random.Generator) -> Rollout | None:
    """The stretch of a trial to learn from, or None if the state blows up before it.

    Half the time it is the first that can be scored: from the shock, or up to the end of growth. Otherwise it comes
    later, so that what goes wrong slowly is seen too.
    """
    # A watched trial takes nothing from the cache, which would hold states of older weights.
    play = replace(trial, watcher=lambda event, progress: None, stride=MOST_STEPS).play()
    rollout = next(play)
    while rollout.start + rollout.steps < trial.length:
        (advance,) = engine.advance([rollout])
        if not advance.finite:
            return None
        rollout = play.send(advance)
    skipped = 0 if trial.shocked else max(rollout.steps - steps, 0)
    skipped += int(generator.integers(2) * generator.integers(trial.card.recovery_steps))
    (advance,) = engine.advance([replace(rollout, steps=skipped)])
    return replace(rollout, state=advance.state, start=rollout.start + skipped, steps=steps) if advance.finite else None

"""Fine-tuning: half of each batch comes from a pool, as in training, and half from trials of shifted conditions."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from nca_props.engine.choice import engine_for
from nca_props.engine.rollout import Engine, Rollout
from nca_props.model.arrays import Floats, Tensors
from nca_props.model.rule import Rule
from nca_props.records.axis import Axis, Ray, coordinates
from nca_props.records.condition import Case, Condition
from nca_props.records.domain import Value
from nca_props.runner.card import MOST_STEPS
from nca_props.runner.trial import Trial
from nca_props.tasks.growth.task import GrowthRunner
from nca_props.tasks.growth.training.pool import Regime, fresh_trial
from nca_props.tasks.growth.training.trainee import BATCH, GrowthTrainee
from nca_props.tasks.growth.training.weights import frozen

POOL = 256
"""Smaller than training's, so that its states grow old within a short run."""
NEIGHBOURHOOD = (0.6, 1.5)
"""How far out to draw, relative to the failure."""


def topic(ray: Ray) -> str:
    """What holds a ray out: its axis or, for a wound, its geometry."""
    return ray.variant if ray.axis == "severity" else ray.axis


class Tuner(GrowthTrainee):
    """Levels are indices into a ray. Until it is aimed at failures, it draws them uniformly."""

    power = 0.5
    """A failure's loss is a thousand times a healthy rollout's, and would drown it."""

    def __init__(self, runner: GrowthRunner, rule: Rule[Floats], held_out: Collection[str], device: str) -> None:
        damage, severity = (runner.space.axis(key).trained or () for key in ("damage", "severity"))
        shapes = tuple(shape for shape in damage if shape not in held_out) if any(severity) else ()
        super().__init__(runner, rule, Regime(POOL, shapes, max(severity, default=0)), device)
        # Growing in fewer steps is a race, not a robustness. Equal updates would count the fire rate twice.
        rays = [r for r in runner.space.rays if r.main and r.name != "steps-below" and r.variant != "equal updates"]
        self.conditions = {ray.name: self._unclipped(ray) for ray in rays if topic(ray) not in held_out}
        self.rays = [ray for ray in rays if len(self.conditions.get(ray.name, ())) > 1]
        self.aims: dict[str, tuple[int, int]] | None = None
        """By ray, the level to draw around and the farthest level to draw."""
        self.reach: dict[str, int] = {}
        """By ray, the farthest level drawn."""

    def aim(self, failures: dict[str, int]) -> None:
        """At each ray's failing level. A ray without one is rehearsed as far as it has been trained."""
        self.aims = {}
        for ray in self.rays:
            last = len(self.conditions[ray.name]) - 1
            # The pool rehearses long rollouts, at no extra cost.
            low, high = ray.trained if ray.trained and ray.axis != "steps" else (0, -1)
            trained = [level for level in range(last + 1) if low <= ray.levels[level] <= high]
            if ray.name in failures:
                self.aims[ray.name] = max(failures[ray.name], 1), last
            elif known := max([self.reach.get(ray.name, 0), *trained]):
                self.aims[ray.name] = known, known

    def backward(self, update: int, generator: np.random.Generator) -> float:
        steps, engine = self.draw_steps(generator), self.engine()
        rays = [ray for ray in self.rays if self.aims is None or ray.name in self.aims]
        lessons = []
        for _ in range(BATCH // 2 if rays else 0):
            name, level = self._draw(rays, generator)
            if lesson := window(
                fresh_trial(self.runner, self.conditions[name][level], generator), engine, steps, generator
            ):
                lessons.append(lesson)
                self.reach[name] = max(self.reach.get(name, 0), level)
        return self.learn(steps, lessons, generator)

    def engine(self) -> Engine:
        """It runs the weights as they stand, on the CPU, which is quicker than a card at single trials."""
        return engine_for(frozen(self.rule))

    def topics(self) -> set[str]:
        """What it has trained on."""
        return {"steps", *self.pool.regime.damage, *(topic(ray) for ray in self.rays if ray.name in self.reach)}

    def training(self) -> dict[str, Any]:
        drawn: dict[str, list[Value]] = {"steps": [*self.ages]}
        for name, level in self.reach.items():
            for key, value in self.conditions[name][level].items():
                drawn.setdefault(key, []).append(value)
        return self.runner.task.card.training | {
            key: _covering(self.runner.space.axis(key), drawn[key]) for key in drawn
        }

    def memory(self) -> Tensors:
        return super().memory() | {"levels": np.frombuffer(json.dumps([self.aims, self.reach]).encode(), np.uint8)}

    def recall(self, memory: Tensors) -> None:
        super().recall(memory)
        self.aims, self.reach = json.loads(memory["levels"].tobytes())

    def _draw(self, rays: list[Ray], generator: np.random.Generator) -> tuple[str, int]:
        """Each axis gets the same share, however many rays it has."""
        axis = generator.choice(sorted({ray.axis for ray in rays}))
        name = str(generator.choice([ray.name for ray in rays if ray.axis == axis]))
        if self.aims is None:
            return name, int(generator.integers(1, len(self.conditions[name])))
        centre, last = self.aims[name]
        return name, min(round(centre * generator.uniform(*NEIGHBOURHOOD)), last)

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


def _covering(axis: Axis, drawn: Iterable[Value]) -> list[Value]:
    """The card's entry for what the axis was trained on before, and these values."""
    if not axis.ordered:
        return list(dict.fromkeys([*(axis.trained or ()), *drawn]))
    columns = list(zip(*map(coordinates, [*(axis.trained or ()), axis.origin, *drawn]), strict=True))
    ends = [tuple(map(end, columns)) for end in (min, max)]
    return [end[0] if len(end) == 1 else axis.domain.show(end) for end in ends]

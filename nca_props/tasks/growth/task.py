"""Growth as a task."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from nca_props.engine.rollout import Engine, World
from nca_props.model.arrays import Floats
from nca_props.model.custom import Custom
from nca_props.model.rule import ALPHA
from nca_props.records.report import Term
from nca_props.runner.axes import COMMON
from nca_props.runner.runner import Runner, Traits
from nca_props.runner.task import Episode, Task
from nca_props.runner.trial import Trial
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Goal, Pattern, place
from nca_props.tasks.growth.judge import AlignedJudge, GrowthJudge
from nca_props.tasks.growth.plan import GrowthPlan
from nca_props.tasks.growth.seed import seed_state

ALIGN = "If that is as good, put align = {} in the card."


class Growth(Task):
    card: GrowthCard
    statement = "grow its target"
    common = COMMON
    measures = {
        "error": Term(
            title="error",
            meaning="The squared distance from the target's RGBA. 0 is perfect, and 1 is an empty canvas.",
        ),
        "recovery_time": Term(
            title="recovery time",
            unit="steps",
            meaning="The first step, counted from the shock or else the seed, from which the criteria keep holding.",
        ),
        "final_loss": Term(
            title="final loss",
            meaning="The mean squared error over the whole canvas. It is never judged, as a large canvas dilutes it.",
        ),
    }
    failures = {
        "died": "No cell is alive.",
        "overgrown": "Life has spread well beyond the target.",
        "drifted": "The pattern is whole, and passes once shifted by up to 4 cells. " + ALIGN.format('["shift"]'),
        "moved": "The pattern passes once shifted further. " + ALIGN.format('["shift"]'),
        "turned": "The pattern passes once turned and shifted. " + ALIGN.format('["rotation", "shift"]'),
        "mirrored": "The pattern passes once mirrored, turned and shifted. "
        + ALIGN.format('["rotation", "reflection", "shift"]'),
        "unhealed": "The wound's own cells are still wrong, and no longer improving.",
        "slow": "The error was still falling when time ran out.",
        "deformed": "The pattern is alive and steady, but is not the target.",
        "clipped": "Too little of the target is left on the canvas to judge, so the condition satisfies no claim.",
    }

    def __init__(self, card: GrowthCard, target: Floats, custom: Custom, order: tuple[int, ...] = ()) -> None:
        self.card, self.target, self.life = card, target, (ALPHA, card.alive_threshold)
        self.pattern = lru_cache(8)(lambda degrees: Pattern.of(target, card.target_offset).moved(degrees))
        self._custom, self._order = custom, order

    def start(self, settings: Mapping[str, Any], generator: np.random.Generator) -> Episode:
        canvas, (dy, dx), padding = settings["canvas"], settings["seed_offset"], settings["padding"]
        seed = canvas[0] // 2 + dy, canvas[1] // 2 + dx
        goal = _goal(self.pattern(settings["angle"]), canvas, seed, padding == "circular")
        state = seed_state(self.card.seed, self._custom, World(canvas, seed, 0, padding), self.channels, self._order)
        clipped = goal.visible < self.card.min_visible
        return Episode(state, goal, goal.target[..., ALPHA], seed, clipped=clipped, canvas=canvas)

    def judge(self, trial: Trial) -> GrowthJudge:
        return (AlignedJudge if self.card.align else GrowthJudge)(trial, self.card, self.pattern(trial.world.angle))

    def plan(self, runner: Runner) -> GrowthPlan:
        return GrowthPlan(runner, self.card, self.pattern(0))


GrowthRunner: TypeAlias = Runner[Growth]


def growth_runner(
    card: GrowthCard, target: Floats, engine: Engine, custom: Custom | None = None, traits: Traits | None = None
) -> GrowthRunner:
    task = Growth(card, target, custom or Custom(), traits.order if traits else ())
    return Runner(task, engine, card.canvas, custom, traits)


@lru_cache(4)
def _goal(pattern: Pattern, canvas: tuple[int, int], seed: tuple[int, int], wraps: bool) -> Goal:
    return place(pattern, canvas, seed, wraps)

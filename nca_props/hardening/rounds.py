"""Search for failures, fine-tune on them, and repeat."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nca_props.harness import Harness
from nca_props.harness.context import SearchContext
from nca_props.model.convention import build_rule
from nca_props.model.network import find_network
from nca_props.model.subject import locate
from nca_props.records.condition import Condition, derive_rng
from nca_props.records.errors import InputError, suggestion
from nca_props.records.profile import QUICK
from nca_props.records.space import Space
from nca_props.runner.wounds import GEOMETRIES
from nca_props.search.sweep import sweep
from nca_props.tasks.growth.task import Growth, GrowthRunner, growth_runner
from nca_props.tasks.growth.training.trainee import copy_target, target_name
from nca_props.tasks.growth.training.tuning import Tuner, topic
from nca_props.tasks.training import Run, Watcher, train

SWEEP_TRIALS = 2


@dataclass(frozen=True)
class Plan:
    rounds: int = 4
    hold_out: Sequence[str] = ()
    """Axes and geometries, alone or joined by commas."""
    uniform: bool = False
    """The control: no search, and levels drawn uniformly."""
    device: str = "cpu"


class Hardener(Tuner):
    """Each round starts by searching the model as it then is."""

    def __init__(self, runner: GrowthRunner, nca: Harness, run: Run, plan: Plan, tell: Callable[[str], None]) -> None:
        rule = build_rule(find_network(nca.subject.tensors, runner.task.card.weights), runner.task.card)
        super().__init__(runner, rule, held_out(plan.hold_out, runner.space), plan.device)
        self.run, self.plan, self.tell = run, plan, tell

    def backward(self, update: int, generator: np.random.Generator) -> float:
        finished, within = divmod(update, math.ceil(self.run.updates / self.plan.rounds))
        if not (within or self.plan.uniform):
            failures = self._search(derive_rng(self.run.rng, "round", finished))
            found = [f"{ray.title} {ray.levels[failures[ray.name]]:g}" for ray in self.rays if ray.name in failures]
            self.tell(f"round {finished + 1}: " + (f"fails at {', '.join(found)}" if found else "no failure found"))
            self.aim(failures)
        return super().backward(update, generator)

    def _search(self, rng: int) -> dict[str, int]:
        """By ray, the first level that clearly fails. Nothing is learnt from a ray that a control blocks."""
        card, failures = self.runner.task.card, dict[str, int]()
        context = SearchContext(
            growth_runner(card, self.runner.task.target, self.engine()), card.probability, QUICK, rng
        )
        for ray in self.rays:
            conditions = self.conditions[ray.name]
            if not context.obstacle(conditions[-1:]):
                wall = sweep(conditions, context.sampler("sweep"), card.probability, SWEEP_TRIALS).wall
                failures |= {} if wall is None else {ray.name: wall}
        return failures


def harden(
    nca: Harness, target: Path | None, run: Run, plan: Plan, watch: Watcher, tell: Callable[[str], None] = print
) -> set[str]:
    """Writes `run.out`, and returns the axes and geometries that it trained on. `target` replaces the card's."""
    subject, old = nca.subject, nca.runner.task
    if not isinstance(old, Growth) or old.card.calling:
        raise InputError(f"{subject.name} is not a built-in growth rule, the only kind that can be hardened here.")
    if old.card.align:
        raise InputError(f"{subject.name} has align in its card, and training compares the target only as it lies.")
    target = target or old.card.target_path(locate(subject.source))
    if target is None:
        raise InputError(f"{subject.name} has no target to train toward. Give one with --target.")
    run.refuse_overwriting()
    card = old.card.model_copy(update={"target": target_name(target, run)})
    runner = growth_runner(card, old.target, nca.runner.engine)
    hardener = Hardener(runner, nca, run, plan, tell)
    if nca.context.control(Condition())[0]:
        raise InputError(f"{subject.name} fails its training condition, so it has no boundary to move. Run `check`.")
    copy_target(target, run)
    recipe = {"rounds": plan.rounds, "hold_out": sorted(plan.hold_out), "uniform": plan.uniform}
    train(hardener, run, subject.hashes | recipe, watch)
    return hardener.topics()


def held_out(names: Sequence[str], space: Space) -> Collection[str]:
    """The topics that these names stand for."""
    known = {key: [key] for key in (*space.axes, *map(topic, space.rays))}
    known |= {key: list(GEOMETRIES) for key in ("damage", "severity")}
    topics = set()
    for name in (part.strip().lower().replace("-", "_") for given in names for part in given.split(",")):
        if name not in known:
            raise InputError(f"--hold-out {name} is neither an axis nor a geometry. {suggestion(name, known)}")
        if name == "steps":
            raise InputError("--hold-out steps cannot be kept: the pool always trains on rollouts of many lengths.")
        topics.update(known[name])
    return topics

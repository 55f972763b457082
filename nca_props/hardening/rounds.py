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
from nca_props.tasks.curriculum import Tuner, topic
from nca_props.tasks.growth.task import Growth, growth_runner
from nca_props.tasks.growth.training.trainee import copy_target, target_name
from nca_props.tasks.growth.training.tuning import GrowthTuner
from nca_props.tasks.maze.tuning import MazeTuner
from nca_props.tasks.training import Run, Watcher, train

SWEEP_TRIALS = 2


@dataclass(frozen=True)
class Method:
    rounds: int = 4
    hold_out: Sequence[str] = ()
    """Axes and geometries, alone or joined by commas."""
    uniform: bool = False
    """A control: no search, and levels drawn uniformly."""
    shifts: bool = True
    """False for the other control, which only trains on under the training condition."""
    device: str = "cpu"


class Rounds:
    """A trainee that searches its tuner's weights at the start of each round, and aims it at what fails."""

    def __init__(self, tuner: Tuner, probability: float, run: Run, rounds: int, tell: Callable[[str], None]) -> None:
        self.tuner, self.probability, self.run, self.rounds, self.tell = tuner, probability, run, rounds, tell
        self.parameters, self.checkpoint = tuner.parameters, tuner.checkpoint
        self.memory, self.recall = tuner.memory, tuner.recall

    def backward(self, update: int, generator: np.random.Generator) -> float:
        finished, within = divmod(update, math.ceil(self.run.updates / self.rounds))
        if not within:
            failures, rays = self._search(derive_rng(self.run.rng, "round", finished)), self.tuner.curriculum.rays
            found = [f"{ray.title} {ray.levels[failures[ray.name]]:g}" for ray in rays if ray.name in failures]
            self.tell(f"round {finished + 1}: " + (f"fails at {', '.join(found)}" if found else "no failure found"))
            self.tuner.curriculum.aim(failures)
        return self.tuner.backward(update, generator)

    def _search(self, rng: int) -> dict[str, int]:
        """By ray, the first level that clearly fails. Nothing is learnt from a ray that a control blocks."""
        context, failures = SearchContext(self.tuner.current(), self.probability, QUICK, rng), dict[str, int]()
        for ray in self.tuner.curriculum.rays:
            conditions = self.tuner.curriculum.conditions[ray.name]
            if not context.obstacle(conditions[-1:]):
                wall = sweep(conditions, context.sampler("sweep"), self.probability, SWEEP_TRIALS).wall
                failures |= {} if wall is None else {ray.name: wall}
        return failures


def harden(
    nca: Harness, target: Path | None, run: Run, method: Method, watch: Watcher, tell: Callable[[str], None] = print
) -> set[str]:
    """Writes `run.out`, and returns the axes and geometries that it trained on. `target` replaces the card's."""
    run.refuse_overwriting()
    excluded = held_out(method.hold_out, nca.space) if method.shifts else nca.space.axes
    tuner: Tuner
    if nca.subject.card["task"] == "maze":
        tuner = MazeTuner(nca.subject, nca.space, excluded, run)
    else:
        tuner = _growth_tuner(nca, target, excluded, run, method.device)
    searches = tuner.curriculum.rays and not method.uniform
    trainee = Rounds(tuner, nca.context.probability, run, method.rounds, tell) if searches else tuner
    recipe = {"rounds": method.rounds, "hold_out": sorted(excluded), "uniform": method.uniform}
    train(trainee, run, nca.subject.hashes | recipe, watch)
    return tuner.topics()


def _growth_tuner(nca: Harness, target: Path | None, excluded: Collection[str], run: Run, device: str) -> Tuner:
    subject, old = nca.subject, nca.runner.task
    if not isinstance(old, Growth) or old.card.calling:
        raise InputError(f"{subject.name} is not a built-in growth or maze rule, the only kinds that can be hardened.")
    if old.card.align:
        raise InputError(f"{subject.name} has align in its card, and training compares the target only as it lies.")
    target = target or old.card.target_path(locate(subject.source))
    if target is None:
        raise InputError(f"{subject.name} has no target to train toward. Give one with --target.")
    card = old.card.model_copy(update={"target": target_name(target, run)})
    rule = build_rule(find_network(subject.tensors, card.weights), card)
    tuner = GrowthTuner(growth_runner(card, old.target, nca.runner.engine), rule, excluded, device)
    if nca.context.control(Condition()).failure:
        raise InputError(f"{subject.name} fails its training condition, so it has no boundary to move. Run `check`.")
    copy_target(target, run)
    return tuner


def held_out(names: Sequence[str], space: Space) -> Collection[str]:
    """The topics that these names stand for."""
    known = {key: [key] for key in (*space.axes, *map(topic, space.rays))}
    known |= {key: list(GEOMETRIES) for key in ("damage", "severity") if key in space.axes}
    topics = set()
    for name in (part.strip().lower().replace("-", "_") for given in names for part in given.split(",")):
        if name not in known:
            raise InputError(f"--hold-out {name} is neither an axis nor a geometry. {suggestion(name, known)}")
        if name == "steps":
            raise InputError("--hold-out steps cannot be kept: training always has rollouts of many lengths.")
        topics.update(known[name])
    return topics

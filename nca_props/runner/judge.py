"""From a trial's states to its outcome."""

from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Frames, Probe, Rollout
from nca_props.model.arrays import Mask
from nca_props.records.errors import InputError, blamed_on
from nca_props.records.finding import Breach
from nca_props.records.outcome import Outcome
from nca_props.runner import pictures
from nca_props.runner.progress import Measures, Progress
from nca_props.runner.task import Criterion

if TYPE_CHECKING:
    from nca_props.runner.trial import Trial

T = TypeVar("T")
Steps: TypeAlias = Generator[Rollout, Advance, T]
"""A computation that yields the rollouts it needs, so that any number of trials can share an engine's batch."""
RESERVED = {field.name for field in fields(Outcome)} - {"error"} | {
    "holds", "trials", "failures", "condition", "held_out", "settings", "status", "note", "name", "axis", "side",
    "variant", "level", "survival_low", "survival_high", "error_low", "error_high",
}  # fmt: skip
"""A measure is an attribute of a trial and a column of the tables, so it cannot be called what those have already."""


@dataclass(frozen=True, eq=False)
class Judge:
    """It asks the task about the last `hold_steps` states of one trial."""

    trial: "Trial"
    every_step: ClassVar[bool] = False
    end_label: ClassVar[str] = "end"

    @cached_property
    def criteria(self) -> Mapping[str, Criterion]:
        return {"error": Criterion(at_most=self.trial.card.threshold), **self.trial.task.criteria}

    @property
    def probe(self) -> Probe | Frames | None:
        """What the engine is to note at each step for `read`. Without any, judged steps are taken one at a time."""
        return None

    def measure(self, state: Patch) -> Mapping[str, float]:
        with self._blamed("measure"):
            found = self.trial.task.measure(self.trial.tensor(state), self.trial.episode)
            measures = {name: float(value) for name, value in found.items()}
        if missing := [name for name in self.criteria if name not in measures]:
            raise InputError(f"Your task's measure returned no {missing[0]}, only: {', '.join(measures) or 'nothing'}.")
        if taken := RESERVED.intersection(measures):
            raise InputError(f"Your task's measure {min(taken)} has a name that trials or reports use. Rename it.")
        return measures

    def read(self, advance: Advance) -> Measures:
        return {name: np.array([value]) for name, value in self.measure(advance.state).items()}

    def met(self, measures: Measures, but: str = "") -> Mask:
        met = np.ones(np.shape(measures["error"]), bool)
        for name, limits in self.criteria.items():
            if name != but:
                met &= limits.admits(measures[name])
        return met

    def body(self) -> Any:
        return self.trial.episode.body

    def wounded(self, wound: Mask, before: Patch) -> Self:
        """The judge of what follows the loss of these cells."""
        return self

    def outcome(self, progress: Progress) -> Steps[Outcome]:
        """A judge that needs more rollouts to decide yields them here."""
        yield from ()
        return self.verdict(progress)

    def verdict(self, progress: Progress) -> Outcome:
        trial, cost = self.trial, max(progress.cost, progress.steps, 1)
        # A wound with no body to take from would be survived by any model.
        clipped = trial.episode.clipped or bool(trial.cuts and not len(trial.body.weights))
        shared: dict[str, Any] = {"clipped": clipped, "cost": cost, "state": progress.state}
        shared["sample"] = trial.episode.sample
        if not progress.finite:
            return Outcome(False, np.inf, "non-finite", least_threshold=np.inf, strain=np.log(1e6), **shared)
        held, survived = self.held(progress), progress.survived(trial.card.hold_steps)
        last = {name: float(values[-1]) for name, values in held.items()}
        worst = np.nan_to_num(held["error"], nan=np.inf, posinf=np.inf).max()
        breach = None if survived else self._breach(held)
        return Outcome(
            survived,
            last.pop("error"),
            failure=None if survived else self.failure(progress, breach),
            breach=breach,
            least_threshold=float(worst) if self.met(held, but="error").all() else np.inf,
            strain=max(_strain(float(held[name][-1]), limits) for name, limits in self.criteria.items()),
            measures=last,
            **shared,
        )

    def held(self, progress: Progress) -> Measures:
        """The measures of the steps that decide."""
        return {name: values[-self.trial.card.hold_steps :] for name, values in progress.recent.items()}

    def failure(self, progress: Progress, breach: Breach | None) -> str:
        with self._blamed("failure"):
            word = self.trial.task.failure(self.trial.tensor(progress.state), self.trial.episode)
        assert breach
        return str(word or f"{breach.measure} too {'low' if breach.at_least else 'high'}")

    def picture(self, state: Patch) -> Image.Image:
        with self._blamed("render"):
            return pictures.image(self.trial.task.render(self.trial.tensor(state), self.trial.episode))

    def references(self) -> dict[str, Image.Image]:
        """What a picture of a state is to be compared with, by label."""
        with self._blamed("render_truth"):
            truth = self.trial.task.render_truth(self.trial.episode)
            return {} if truth is None else {"target": pictures.image(truth)}

    def _breach(self, held: Measures) -> Breach | None:
        for name, limits in self.criteria.items():
            if (low := held[name].min()) < limits.at_least or (np.isnan(low) and limits.at_most == np.inf):
                return Breach(measure=name, value=low, limit=limits.at_least, at_least=True)
            if not (high := held[name].max()) <= limits.at_most:
                return Breach(measure=name, value=high, limit=limits.at_most)
        return None

    def _blamed(self, method: str) -> AbstractContextManager[None]:
        return blamed_on(f"{type(self.trial.task).__name__}.{method}")


def _strain(value: float, limits: Criterion) -> float:
    """The log of how much of its ceiling a measure uses. A floor says too little of how near failure is."""
    if limits.at_most == np.inf:
        return float(np.log(1e-6))
    share = value / limits.at_most if limits.at_most > 0 else 1 + value - limits.at_most
    return float(np.log(min(max(share, 1e-6), 1e6) if share == share else 1e6))

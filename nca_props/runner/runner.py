"""A task and an engine together: all that the search needs of a model."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from math import prod
from typing import Any, Generic

import numpy as np
from PIL import Image
from typing_extensions import TypeVar

from nca_props.engine.driver import drive
from nca_props.engine.rollout import Engine, Rollout
from nca_props.model.arrays import Floats
from nca_props.model.custom import Custom, OwnAxis
from nca_props.records.axis import Axis
from nca_props.records.condition import Case, Condition, derive_rng
from nca_props.records.domain import Value
from nca_props.records.errors import InputError, blamed_on
from nca_props.records.finding import Film
from nca_props.records.outcome import Outcome
from nca_props.records.plan import Claim
from nca_props.records.space import Space
from nca_props.runner import pictures
from nca_props.runner.axes import AxisMaker, Trained
from nca_props.runner.film import Camera
from nca_props.runner.judge import Steps
from nca_props.runner.progress import Progress
from nca_props.runner.regions import read_training
from nca_props.runner.task import Task
from nca_props.runner.translation import compare_shifted
from nca_props.runner.trial import SHOCKS, Trial
from nca_props.runner.wounds import geometries

CELLS_AHEAD = 1 << 13
"""On a CPU, a search gains nothing by computing more cells than this before it needs them."""


@dataclass(frozen=True)
class Traits:
    """What is known of a model besides its step."""

    fixed: Mapping[str, str] = field(default_factory=dict)
    """By axis, the reason why it cannot vary that."""
    local: bool = True
    """Every cell is known to follow one rule."""
    reach: int = 2
    """How many cells away a step can be felt."""
    order: tuple[int, ...] = ()
    """For each channel that the engine holds, its place in the user's own state, if the two differ."""
    caveats: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each is noted on the findings that move one of its axes, or on all if it lists none."""


T = TypeVar("T", bound=Task, covariant=True, default=Task)


class Runner(Generic[T]):
    def __init__(
        self, task: T, engine: Engine, grid: tuple[int, ...], custom: Custom | None = None, traits: Traits | None = None
    ) -> None:
        """`grid` is that of the training condition."""
        self.task, self.engine, self.grid = task, engine, grid
        self.custom, self.traits = custom or Custom(), traits or Traits()
        self.threshold, task.channels = task.card.threshold, engine.channels
        self.identity = object()
        """Tells this model's states from any other's in the cache."""
        self.geometries = geometries(self.custom)
        self.own_axes = [axis for axis in (*task.axes, *self.custom.axes) if isinstance(axis, OwnAxis)]
        self.shocks = (*SHOCKS, *(axis.key for axis in self.own_axes if axis.shock))
        if self.custom.wounds and "damage" not in task.common:
            raise InputError(f"The {task.name} task has no wounds, so yours would never be used.")
        self.plan = task.plan(self)
        self.space = Space(self._axes(read_training(task.card.training, Space(self._axes({})))), self._tidy)

    @property
    def engine_name(self) -> str:
        return self.engine.name

    @property
    def batch(self) -> int:
        """How many cases it would rather evaluate at once."""
        wanted = self.engine.batch
        return wanted if wanted > 16 else min(wanted, max(CELLS_AHEAD // prod(self.grid), 1))

    def trial(self, case: Case) -> Trial:
        return Trial(self, case)

    def first_rollout(self) -> Rollout:
        """A training trial's, as a sample of the work."""
        trial = self.trial(Case(Condition(), 0))
        return Rollout(trial.world, trial.first_state(), 0, trial.steps, trial.judge.probe)

    def evaluate(self, cases: Sequence[Case], states: bool = False) -> list[Outcome]:
        """With `states`, each outcome has its last state."""
        return drive(self.engine, (self._outcome(self.trial(case), states) for case in cases))

    def ends(self, cases: Sequence[Case]) -> list[Progress]:
        return [progress for progress, _ in drive(self.engine, (self.trial(case).play() for case in cases))]

    def prepare(self) -> dict[str, Any]:
        numbers = count()

        def run(settings: Sequence[Mapping[str, Any]]) -> list[Any]:
            cases = [Case(self.space.condition(each), derive_rng("prepare", next(numbers))) for each in settings]
            trials = map(self.trial, cases)
            return drive(self.engine, (trial.unjudged() for trial in trials))

        with blamed_on(f"{type(self.task).__name__}.prepare"):
            return {name: np.asarray(value) for name, value in self.task.prepare(run).items()}

    def trajectory(self, case: Case) -> Iterator[Floats]:
        """The first state [C, *grid] and the one after each step, until the end or a state that is not finite."""
        seen: deque[Progress] = deque()
        trial = Trial(self, case, lambda event, progress: seen.extend([progress] * (event != "shock")), stride=1)
        play, answer, going = trial.play(), None, True
        while going:
            try:
                (answer,) = self.engine.advance([next(play) if answer is None else play.send(answer)])
            except StopIteration:
                going = False
            while seen:
                yield trial.array(seen.popleft().state)

    def claims(self) -> list[Claim]:
        """The card's claims or else the defaults. The first is the training condition."""

        def noted(claim: Claim) -> Claim:
            return replace(claim, note="; ".join(filter(None, [claim.note, self._caveat(*claim.region)])))

        return list(map(noted, self.plan.claims()))

    def film(self, case: Case) -> Film:
        case, more = self.plan.shown(case)
        camera = Camera(self.trial(case))
        drive(self.engine, [Trial(self, case, camera, camera.stride).play()])
        return camera.film(more)

    def picture(self, case: Case) -> Image.Image:
        """Of the trial's end."""
        return self.trial(case).judge.picture(self.ends([case])[0].state)

    def still(self, case: Case) -> str:
        return pictures.picture(self.picture(self.plan.shown(case)[0]))

    def target_picture(self) -> str | None:
        references = self.trial(Case(Condition(), 0)).judge.references()
        return next(map(pictures.picture, references.values()), None)

    def _outcome(self, trial: Trial, with_state: bool) -> Steps[Outcome]:
        shift = trial.case.condition.get("coupled_shift")
        outcome = yield from (compare_shifted(trial, shift) if shift else trial.run())
        if not with_state:
            return replace(outcome, state=None)
        state = outcome.state or (yield from trial.play())[0].state
        return replace(outcome, state=trial.array(state) * (1 if outcome.failure != "non-finite" else float("nan")))

    def _axes(self, trained: Trained) -> Iterator[Axis]:
        maker = AxisMaker(self.task, trained, self.plan.capability)
        common = maker.common(len(self.grid), tuple(self.geometries))
        for axis in (*self.plan.axes(maker, common), *map(maker.own, self.custom.axes)):
            rays = tuple(replace(ray, note=self._caveat(axis.key)) for ray in axis.rays)
            yield replace(axis, fixed_because=self.traits.fixed.get(axis.key, axis.fixed_because), rays=rays)

    def _tidy(self, values: dict[str, Value]) -> dict[str, Value]:
        values = self.plan.tidy(values)
        if values.get("coupled_shift"):
            for key in (*self.shocks, "step_noise"):
                if key in values and values[key] != self.space.axes[key].origin:
                    raise InputError(f"coupled_shift compares undisturbed steps, so it cannot be given with {key}.")
        return values

    def _caveat(self, *axes: str) -> str:
        return "; ".join(text for text, keys in self.traits.caveats.items() if not keys or set(keys) & set(axes))

    def combinable(self) -> list[str]:
        own = [ray.name for axis in self.custom.axes for ray in self.space.axis(axis.key).rays]
        return list(dict.fromkeys(own + self.plan.combinable()))

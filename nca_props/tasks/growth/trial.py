"""One trial: grow, shock, recover, judge.

A trial is a generator that yields the rollouts it needs, so that the protocol is written once and any number of trials
can share a back end's batch.
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Probe, Rollout, World
from nca_props.model.arrays import Mask
from nca_props.model.custom import Custom
from nca_props.records.domain import Value
from nca_props.records.outcome import Outcome
from nca_props.tasks.growth import noise
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Goal
from nca_props.tasks.growth.memory import GROWN
from nca_props.tasks.growth.scoring import DETAIL, ERROR, WOUND_ERROR, Criteria, Progress, failure_kind
from nca_props.tasks.growth.seed import seed_state
from nca_props.tasks.growth.wounds import geometries, placement, wound

T = TypeVar("T")
Steps: TypeAlias = Generator[Rollout, Advance, T]
Watcher: TypeAlias = Callable[[str, Progress, Criteria], None]
"""Called with "seed", "step" or "shock"."""

LONGEST_ROLLOUT = 2048
SHOCKS = ("severity", "wounds", "erase", "noise", "cell_noise")


@dataclass(frozen=True, eq=False)
class Trial:
    card: GrowthCard
    custom: Custom
    values: Mapping[str, Value]
    """Every axis's value."""
    world: World
    goal: Goal
    channels: int
    model: object = field(repr=False)
    """Tells this model's growth from any other's in the cache."""
    watcher: Watcher | None = None
    stride: int = LONGEST_ROLLOUT
    """The most steps between calls of the watcher."""

    @cached_property
    def cuts(self) -> list[tuple[str, float]]:
        """The geometry and severity of each wound, in order."""
        first = [(self.values["damage"], self.values["severity"])] if self.values["severity"] else []
        return [*first, *self.values["wounds"]]

    @property
    def shocked(self) -> bool:
        own = any(axis.shock and self.values[axis.key] != axis.origin for axis in self.custom.axes)
        return own or any(self.values[key] for key in SHOCKS)

    @property
    def length(self) -> int:
        recovery = self.card.recovery_steps + self.card.wound_gap * max(len(self.cuts) - 1, 0)
        return int(self.values["steps"] + recovery * self.shocked)

    def run(self) -> Steps[Outcome]:
        progress, criteria = yield from self.play()
        return self.judge(progress, criteria)

    def play(self) -> Steps[tuple[Progress, Criteria]]:
        criteria = Criteria(self.card, self.goal)
        progress = yield from self._grow(criteria)
        if not (self.shocked and progress.finite):
            return progress, criteria
        masks = self._masks()
        if masks:
            criteria = criteria.wounded(np.logical_or.reduce(masks), progress.state)
        rounds: list[Mask | None] = [*masks] or [None]
        for number, mask in enumerate(rounds, 1):
            last = number == len(rounds)
            state = progress.state if mask is None else _erased(progress.state, mask)
            progress = progress.shocked(self._disturbed(state, progress.steps) if last else state)
            self._tell("shock", progress, criteria)
            progress = yield from self.advance(
                progress, criteria, self.card.recovery_steps if last else self.card.wound_gap
            )
        return progress, criteria

    def seed_state(self) -> Patch:
        return seed_state(self.card.seed, self.custom, self.world, self.channels)

    def advance(self, progress: Progress, criteria: Criteria, steps: int) -> Steps[Progress]:
        end, sigma, score = progress.steps + steps, self.values["step_noise"], self.custom.score
        probe = Probe(self.goal.probe, criteria.wound)
        while progress.finite and progress.steps < end:
            state, stride = progress.state, 1 if sigma or score else self.stride
            if sigma:
                state = noise.on_living(
                    state, sigma, self.world, progress.steps, self.card.alive_threshold, "step noise"
                )
            advance = yield Rollout(self.world, state, progress.steps, min(stride, end - progress.steps), probe)
            if not advance.finite:
                return replace(progress, finite=False, cost=progress.cost + advance.cost)
            measures = criteria.of_sums(advance.sums)
            if score:
                rgba = advance.state.on(self.world.canvas, 4)
                measures[:] = (
                    float(score(np.moveaxis(rgba, -1, 0), np.moveaxis(self.goal.target, -1, 0))),
                    np.nan,
                    np.nan,
                )
            progress = progress.after(advance.state, measures, criteria.met(measures), advance.cost)
            self._tell("step", progress, criteria)
        return progress

    def judge(self, progress: Progress, criteria: Criteria) -> Outcome:
        survived = progress.survived(self.card.hold_steps)
        last = progress.recent[-1] if progress.finite else (np.inf, np.nan, np.nan)
        canvas_error = (
            criteria.of_state(progress.state)[ERROR] if self.custom.score and progress.finite else last[ERROR]
        )
        unhealed = (last[WOUND_ERROR] - criteria.wound_error_before) / max(self.card.max_wound_rise, 1e-9)
        return Outcome(
            survived=survived,
            error=last[ERROR],
            failure=None if survived else failure_kind(progress, criteria),
            clipped=self.goal.visible < self.card.min_visible,
            strain=float(np.log(np.nanmax([last[ERROR] / self.card.threshold, unhealed, 1e-6]).clip(max=1e6))),
            cost=max(progress.cost, progress.steps, 1),
            measures={
                "final_loss": float(canvas_error) * self.goal.energy / self.goal.target.size,
                "recovery_time": progress.since_shock - progress.streak + 1 if survived else None,
                "detail": last[DETAIL],
                "wound_error": last[WOUND_ERROR],
            },
        )

    def _grow(self, criteria: Criteria) -> Steps[Progress]:
        """Trials that differ only in their shock or their length share their growth."""
        steps = self.values["steps"]
        key = (self.model, self.world, self.values["step_noise"])
        progress = (None if self.watcher else GROWN.latest(key, steps)) or Progress(self.seed_state())
        self._tell("seed", progress, criteria)
        progress = yield from self.advance(progress, criteria, steps - progress.steps)
        if progress.finite:
            GROWN.keep(key, progress)
        return progress

    def _masks(self) -> list[Mask]:
        masks, shapes = [], geometries(self.custom)
        for index, (geometry, severity) in enumerate(self.cuts):
            anchor, degrees = self.placed(index)
            masks.append(wound(shapes[geometry], severity, self.goal, self.world, anchor, degrees, index))
        if self.values["erase"]:
            box = np.zeros(self.world.canvas, bool)
            box[tuple(slice(*ends) for ends in self.values["erase"])] = True
            masks[:1] = [box | masks[0] if masks else box]
        return masks

    def placed(self, index: int) -> tuple[tuple[int, int], float]:
        """The anchor and angle of a wound: the condition's, or else the rng's."""
        anchor, degrees = placement(self.goal, self.world, index)
        fixed_anchor, fixed_degrees = self.values["wound_at"], self.values["wound_angle"]
        return anchor if fixed_anchor is None else fixed_anchor, degrees if fixed_degrees is None else fixed_degrees

    def _disturbed(self, state: Patch, step: int) -> Patch:
        world = self.world
        if sigma := self.values["cell_noise"]:
            state = noise.on_living(state, sigma, world, step, self.card.alive_threshold, "cell noise")
        if sigma := self.values["noise"]:
            state = noise.everywhere(state, sigma, world, step)
        for axis in self.custom.axes:
            if axis.shock and self.values[axis.key] != axis.origin:
                generator = np.random.default_rng(keyed.key_for(world.rng, axis.key))
                shaken = axis.shock(np.moveaxis(state.on(world.canvas), -1, 0), self.values[axis.key], generator)
                state = Patch(np.moveaxis(np.asarray(shaken, np.float32), 0, -1))
        return state

    def _tell(self, event: str, progress: Progress, criteria: Criteria) -> None:
        if self.watcher:
            self.watcher(event, progress, criteria)


def _erased(state: Patch, mask: Mask) -> Patch:
    return replace(state, cells=np.where(mask[state.window][..., None], np.float32(0), state.cells))

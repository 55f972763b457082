"""The measures of a state, and the verdict on a trial."""

from dataclasses import dataclass, replace

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.model.arrays import Floats, Mask
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Goal

ERROR, DETAIL, WOUND_ERROR = range(3)
TREND_STEPS = 16
DRIFT_CELLS = 4


@dataclass(frozen=True, eq=False)
class Criteria:
    """What a state must meet. A measure that is NaN is not judged."""

    card: GrowthCard
    goal: Goal
    wound: Mask | None = None
    wound_energy: float = 0.0
    wound_error_before: float = np.nan

    def wounded(self, wound: Mask, before: Patch) -> "Criteria":
        energy = float((self.goal.rgba[wound[self.goal.rows, self.goal.columns]] ** 2).sum())
        criteria = replace(self, wound=wound, wound_energy=energy)
        return replace(criteria, wound_error_before=criteria.of_state(before)[WOUND_ERROR])

    def of_sums(self, sums: Floats) -> Floats:
        """[steps, 3] sums from the engine -> [steps, 3] error, detail and wound error."""
        goal = self.goal
        measures = np.full(sums.shape, np.nan)
        # A state can be finite though its square is not.
        sums = np.where(np.isfinite(sums), sums, np.inf)
        measures[:, ERROR] = np.maximum(1 + sums[:, 0] / goal.energy, 0) if goal.energy else np.inf
        if goal.marking_energy >= self.card.min_markings * goal.energy and goal.marking_energy:
            measures[:, DETAIL] = sums[:, 1] / goal.marking_energy
        if self.wound_energy:
            measures[:, WOUND_ERROR] = np.maximum(1 + sums[:, 2] / self.wound_energy, 0)
        return measures

    def of_state(self, state: Patch) -> Floats:
        rgba, probe = state.cells[..., :4].astype(float), self.goal.probe[state.window]
        excess = (rgba * (rgba - 2 * probe[..., :4])).sum(2)
        in_wound = 0.0 if self.wound is None else excess[self.wound[state.window]].sum()
        measures: Floats = self.of_sums(np.array([[excess.sum(), (rgba * probe[..., 4:]).sum(), in_wound]]))[0]
        return measures

    def unhealed(self, measures: Floats) -> Mask:
        return measures[..., WOUND_ERROR] > self.wound_error_before + self.card.max_wound_rise

    def met(self, measures: Floats) -> Mask:
        close = measures[..., ERROR] <= self.card.threshold
        return close & ~(measures[..., DETAIL] < self.card.min_detail) & ~self.unhealed(measures)


@dataclass(frozen=True, eq=False)
class Progress:
    """A trial so far. It keeps only its last few measures, so that its size does not grow with the steps."""

    state: Patch
    steps: int = 0
    since_shock: int = 0
    streak: int = 0
    """How many steps in a row have met the criteria."""
    recent: tuple[tuple[float, ...], ...] = ()
    finite: bool = True
    cost: int = 0

    def after(self, state: Patch, measures: Floats, met: Mask, cost: int) -> "Progress":
        count, missed = len(met), np.flatnonzero(~met)
        streak = count - 1 - int(missed[-1]) if len(missed) else self.streak + count
        recent = (*self.recent, *map(tuple, measures[-TREND_STEPS:].tolist()))[-TREND_STEPS:]
        return Progress(state, self.steps + count, self.since_shock + count, streak, recent, True, self.cost + cost)

    def shocked(self, state: Patch) -> "Progress":
        return replace(self, state=state, since_shock=0, streak=0, recent=())

    def survived(self, hold_steps: int) -> bool:
        return self.finite and self.streak >= min(hold_steps, self.since_shock)


def failure_kind(progress: Progress, criteria: Criteria) -> str:
    """Why a trial did not survive: the first description that fits."""
    if not progress.finite:
        return "non-finite"
    card, state, recent = criteria.card, progress.state, np.array(progress.recent)
    alive = np.count_nonzero(state.cells[..., ALPHA] > card.alive_threshold)
    if not alive:
        return "died"
    if not criteria.met(recent[-1]):
        # Overgrown: what lies outside the target would fail it alone, and is most of what is wrong.
        outside = (state.cells[..., :4][criteria.goal.target[state.window][..., ALPHA] == 0].astype(float) ** 2).sum()
        limit = max(card.threshold, recent[-1, ERROR] / 2) * criteria.goal.energy
        expected = np.count_nonzero(criteria.goal.rgba[:, ALPHA] > card.alive_threshold)
        if alive > 1.5 * expected:
            return "overgrown"
        if _passes_shifted(state, criteria):
            return "drifted"
        if outside > limit and alive > expected:
            return "overgrown"
    improving = recent[-1, ERROR] < 0.95 * recent[0, ERROR] or progress.since_shock < TREND_STEPS
    if criteria.unhealed(recent[-1]) and not improving:
        return "unhealed"
    return "slow" if improving else "deformed"


def _passes_shifted(state: Patch, criteria: Criteria) -> bool:
    """Whether the shift of a few cells that best matches the target's alpha makes the state pass."""
    goal, canvas = criteria.goal, criteria.goal.probe.shape[:2]
    rgba = state.on((canvas[0], canvas[1]), 4)
    shifts = np.arange(-DRIFT_CELLS, DRIFT_CELLS + 1)
    rows, columns = (goal.rows - shifts[:, None]) % canvas[0], (goal.columns - shifts[:, None]) % canvas[1]
    match = rgba[rows[:, None], columns[None], ALPHA] @ goal.rgba[:, ALPHA]
    dy, dx = shifts[list(np.unravel_index(match.argmax(), match.shape))]
    return bool((dy or dx) and criteria.met(criteria.of_state(Patch(np.roll(rgba, (dy, dx), (0, 1))))))

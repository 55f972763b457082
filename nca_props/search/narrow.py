"""Spending trials where they narrow a boundary's intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nca_props.records.condition import Condition
from nca_props.records.outcome import Outcome
from nca_props.search.curve import Crossing, Curve, Numbers, fit
from nca_props.search.sampler import Sampler

ROUND = 32
"""The fewest trials between two fits."""


@dataclass(frozen=True)
class RayTrials:
    """A ray's levels, their conditions, and the trials of those so far."""

    levels: Sequence[float]
    conditions: Sequence[Condition]
    sampler: Sampler
    probability: float
    log: bool = False

    @property
    def tried(self) -> list[int]:
        return [index for index, condition in enumerate(self.conditions) if self.sampler.samples.get(condition)]

    def fit(self, last: int, survives: Callable[[Outcome], bool] = lambda outcome: outcome.survived) -> Curve:
        """The curve from the start to the level with this index."""
        outcomes = map(self.sampler.outcomes, self.conditions[: last + 1])
        counts = [(sum(map(survives, level)), len(level)) for level in outcomes]
        return _fit(tuple(zip(self.levels, counts, strict=False)), self.probability, self.log)

    def narrow(self, last: int, width: float, trials: int, area: bool = False) -> None:
        """Go on until both crossings' intervals are at most `width` of the ray wide, or that many more trials are
        spent. `area` also asks for a relative standard error of `width` / 3 on the area, which the gate relies on."""
        spent = 0
        while last > 0 and spent < trials and not self.sampler.exhausted:
            need = self._need(self.fit(last), width, area)
            if not need.any():
                return
            count = min(max(ROUND, spent // 2), trials - spent, max(trials // 2, 1))
            chosen = np.searchsorted(np.cumsum(need), (np.arange(count) + 0.5) / count * need.sum())
            self.sampler.sample([self.conditions[index] for index in chosen])
            spent += count

    def _need(self, curve: Curve, width: float, area: bool) -> Numbers:
        """How much each level needs trials, summed over the intervals that are still too wide."""
        span = width * abs(self.levels[-1] - self.levels[0])
        crossings = curve.claimed, curve.halfway
        # The power is below 1 so that an interval's ends get trials too, and not only its middle.
        needs = [_beside(crossing.chances) ** 0.7 for crossing in crossings if _too_wide(crossing, span)]
        # Where between two levels a cliff lies leaves an error in the area that no trial takes away.
        wanted = max(width * max(curve.area_mean, 1 / 3) / 3, 0.5 / (len(curve.survival) - 1))
        if area and curve.area_variance > wanted**2:
            needs.append(curve.variance)
        return sum((need / need.sum() for need in needs), np.zeros(len(curve.survival)))


@lru_cache(1)
def _fit(counts: tuple[tuple[float, tuple[int, int]], ...], probability: float, log: bool) -> Curve:
    """Each stage of a search starts from the fit that the last one ended on."""
    return fit(dict(counts), probability, log)


def _beside(chances: Numbers) -> Numbers:
    """By level, the chance that the crossing is in a gap next to it."""
    beside: Numbers = chances[:-1] + np.append(chances[1:-1], 0)
    return beside


def _too_wide(crossing: Crossing, span: float) -> bool:
    """No number of trials makes an interval narrower than the gap between two levels."""
    near, far = crossing.ends
    inside = (crossing.levels > min(near, far)) & (crossing.levels < max(near, far))
    return bool(crossing.width > span and inside.any())

"""What the trials say about a whole survival curve: its Bayesian posterior, with no assumed shape.

The prior is a Markov chain along the ray. Survival stays flat, falls at one of several paces, or now and then rises,
so plateaus, cliffs, slopes and dips are all expected. One pass each way gives the exact posterior. A posterior does not
depend on how the levels were chosen, so every trial counts, whichever search ran it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, xlogy

from nca_props.records.boundary import Estimate, Statistic

Numbers: TypeAlias = NDArray[np.float64]
Step: TypeAlias = tuple[Numbers, Numbers]

HEIGHTS = np.linspace(0, 1, 56)
SURVIVALS = np.sin(HEIGHTS * np.pi / 2) ** 2
"""The values that survival can take. They are closest together near 0 and 1, where trials tell the most."""
PACES = {0.0: 3.0, 1.2: 2.0, 3.0: 1.0, 12.0: 1.0, 150.0: 0.5, -20.0: 0.03}
"""How many times survival would fall from 1 to 0 over the whole ray, and the prior weight of each such pace."""
WEIGHTS = np.array(list(PACES.values())) / sum(PACES.values())
CHANGES_OF_PACE = 3.0
"""How many are expected over the whole ray."""
START = 0.1 / len(HEIGHTS) + 0.6 * np.exp(8 * (HEIGHTS - 1)) / 7.4 + 0.25 * (HEIGHTS == 1) + 0.05 * (HEIGHTS == 0)
"""The prior at the training value, which most models survive."""
TAIL = 0.025
AREA_CAUTION = 1.35
"""A posterior is right on average over its prior. On one curve, such as a plateau, the area's errors had up to a
quarter more variance than it says (benchmarks/oracles.py), so its variance is multiplied by this."""


@dataclass(frozen=True)
class Crossing:
    """The posterior of where survival first falls below some probability."""

    levels: Numbers
    chances: Numbers
    """That each level is the first one below. The last entry is the chance that none is."""

    def quantile(self, share: float, outward: int = 0) -> float | None:
        """None lies past the last level. `outward` is -1 or 1 for the near or far end of an interval.

        Trials cannot tell where between two levels a cliff is, so an end moves out as far as its gap is likely.
        """
        total = np.cumsum(self.chances)
        index = int(np.searchsorted(total, share))
        if index >= len(self.levels):
            return None
        within = np.clip(1 - (total[index] - share) / self.chances[index] + outward * self.chances[index], 0, 1)
        return float(np.interp(index - 1 + within, np.arange(len(self.levels)), self.levels))

    @property
    def ends(self) -> tuple[float, float]:
        """The near and the far end of the 95% interval, cut off at the last level."""
        ends = self.quantile(TAIL, -1), self.quantile(1 - TAIL, 1)
        near, far = (float(self.levels[-1]) if end is None else end for end in ends)
        return near, far

    @property
    def width(self) -> float:
        near, far = self.ends
        return abs(far - near)

    @property
    def estimate(self) -> Estimate:
        low, high = (self.ends[0], self.quantile(1 - TAIL, 1))[:: 1 if self.levels[-1] >= self.levels[0] else -1]
        return Estimate(value=_rounded(self.quantile(0.5)), low=_rounded(low), high=_rounded(high))


@dataclass(frozen=True)
class Curve:
    """The posterior of survival along a ray."""

    survival: Numbers
    """The mean at each level."""
    variance: Numbers
    claimed: Crossing
    """Of the claimed probability."""
    halfway: Crossing
    area_mean: float
    area_variance: float

    @property
    def area(self) -> Estimate:
        """From the beta distribution with the area's mean and variance."""
        mean = self.area_mean
        size = max(mean * (1 - mean) / self.area_variance - 1, 1e-3)
        low, value, high = 1000 * betaincinv(mean * size + 1e-9, (1 - mean) * size + 1e-9, [TAIL, 0.5, 1 - TAIL])
        return Estimate(value=round(value) / 1000, low=math.floor(low) / 1000, high=math.ceil(high) / 1000)

    @property
    def estimates(self) -> dict[Statistic, Estimate]:
        return {"estimate": self.claimed.estimate, "halfway": self.halfway.estimate, "area": self.area}


def fit(counts: Mapping[float, tuple[int, int]], probability: float, log: bool = False) -> Curve:
    """`counts` holds the survivors and trials of each level, outward. Levels may be uneven, and have no trials."""
    levels = np.array(list(counts), float)
    survived, trials = np.array(list(counts.values()), float).T[..., None]
    log_likelihood = xlogy(survived, SURVIVALS) + xlogy(trials - survived, 1 - SURVIVALS)
    # The floor keeps trials that flatly contradict each other from leaving no curve at all.
    likelihood = np.exp(np.maximum(log_likelihood - log_likelihood.max(1, keepdims=True), -100))
    steps = [_step(round(gap, 3)) for gap in _gaps(np.log(levels) if log and levels.all() else levels).tolist()]
    shares = np.convolve(_gaps(levels), [0.5, 0.5]) if steps else np.ones(1)
    posterior = np.einsum("lprs,lps->rls", _forward(likelihood, steps, shares, probability), _back(likelihood, steps))
    every, area, area_squared, *above = posterior / posterior[0].sum(1, keepdims=True)
    survival, mean = every @ SURVIVALS, float(area[-1].sum())
    claimed, halfway = (Crossing(levels, np.maximum(-np.diff([1, *each.sum(1), 0]), 0)) for each in above)
    # A fall may come anywhere between two levels.
    between = np.sum((_gaps(levels) * np.diff(survival)) ** 2) / 12
    area_variance = AREA_CAUTION * float(max(area_squared[-1].sum() - mean**2, 1e-12) + between)
    return Curve(survival, np.maximum(every @ SURVIVALS**2 - survival**2, 0), claimed, halfway, mean, area_variance)


def _forward(likelihood: Numbers, steps: Sequence[Step], shares: Numbers, probability: float) -> Numbers:
    """[level, pace, row, survival]: the weight of the curves so far. The rows are all curves; those weighed by their
    area so far, and by its square; and those that have stayed above `probability`, and above a half."""
    kept = np.array([least - 1e-9 <= SURVIVALS for least in (0, 0, 0, probability, 0.5)]) * likelihood[:, None]
    rows = np.empty((len(likelihood), len(PACES), *kept.shape[1:]))
    now = WEIGHTS[:, None, None] * np.outer([1, 0, 0, 1, 1], START)
    for level, added in enumerate(np.outer(shares, SURVIVALS)):
        if level:
            paces, falls = steps[level - 1]
            now = (paces.T @ now.reshape(len(PACES), -1)).reshape(now.shape) @ falls
        area = now[:, 1] + added * now[:, 0]
        now[:, 2] += added * (now[:, 1] + area)
        now[:, 1] = area
        now = np.multiply(now, kept[level] / (now[:, 0] @ likelihood[level]).sum(), out=rows[level])
    return rows


def _back(likelihood: Numbers, steps: Sequence[Step]) -> Numbers:
    """[level, pace, survival]: in proportion to the chance of the trials farther out."""
    ahead = np.ones((len(likelihood), len(PACES), len(HEIGHTS)))
    for level in reversed(range(len(steps))):
        paces, falls = steps[level]
        earlier = paces @ (falls @ (ahead[level + 1] * likelihood[level + 1])[..., None])[..., 0]
        ahead[level] = earlier / earlier.max()
    return ahead


@lru_cache(256)
def _step(gap: float) -> Step:
    """Over a share `gap` of the ray: the chance of each change of pace, and by pace, of each change of survival."""
    stays = np.exp(-CHANGES_OF_PACE * gap)
    paces = stays * np.eye(len(PACES)) + (1 - stays) * WEIGHTS
    falls = []
    for pace in PACES:
        # The fall in grid steps is geometric, and stops at the end of the grid.
        mean = abs(pace) * gap * (len(HEIGHTS) - 1)
        drop = np.subtract.outer(*[np.arange(len(HEIGHTS))] * 2)
        chances = np.tril((mean / (1 + mean)) ** np.abs(drop))
        chances[:, 1:] /= 1 + mean
        falls.append(chances if pace >= 0 else chances[::-1, ::-1])
    return paces, np.array(falls)


def _gaps(positions: Numbers) -> Numbers:
    """Between neighbours, as shares of the whole."""
    return np.abs(np.diff(positions)) / (np.ptp(positions) or 1)


def _rounded(level: float | None) -> float | None:
    return None if level is None else float(f"{level:.4g}")

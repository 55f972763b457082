"""Intervals for the mean over training runs, and for the difference between two such means.

Student's t covers the spread between runs. Runs draw the same random numbers, so their trials may all err the same
way, which that spread cannot show. The mean error of one run is therefore added whole, however many runs there are.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

ALPHA = 0.05
SHARES = {"estimate": 0.1, "halfway": 0.8, "area": 0.1}
"""Of a boundary's part of ALPHA. Trials measure `halfway` best, and an even split leaves three runs no power."""


class Bounds(NamedTuple):
    """A value and its interval, signed so that larger is more robust."""

    value: float
    low: float
    high: float
    known: bool = True  # If not, `value` is only the least that it can be, and `high` is infinite.


def mean(runs: Sequence[Bounds]) -> Bounds:
    value, below, above, variance = _summary(runs)
    spread = stdtrit(len(runs) - 1, 1 - ALPHA / 2) * math.sqrt(variance / len(runs)) if len(runs) > 1 else math.inf
    low, high = value - math.hypot(spread, below), value + math.hypot(spread, above)
    return Bounds(value, low, high, all(run.known for run in runs))


def difference(first: Sequence[Bounds], second: Sequence[Bounds], comparisons: float = 1) -> Bounds:
    """Each method needs two runs. So many `comparisons` are all right together with 95% confidence (Bonferroni)."""
    values, below, above, variances = np.array([_summary(first), _summary(second)]).T
    counts, tail = np.array([len(first), len(second)]), ALPHA / comparisons / 2
    shares, freedom = variances / counts + 1e-30, counts - 1
    welch = stdtrit(shares.sum() ** 2 / (shares**2 / freedom).sum(), 1 - tail) * math.sqrt(shares.sum())
    student = stdtrit(freedom.sum(), 1 - tail) * math.sqrt(np.average(variances, weights=freedom) * (1 / counts).sum())
    # Welch's margin alone is too narrow when a few runs agree by chance.
    value, spread, wider = values[0] - values[1], max(welch, student), ndtri(tail) / ndtri(ALPHA / 2)
    low = value - math.hypot(spread, wider * below[0], wider * above[1])
    high = value + math.hypot(spread, wider * above[0], wider * below[1])
    return Bounds(value, low, high, all(run.known for run in (*first, *second)))


def _summary(runs: Sequence[Bounds]) -> tuple[float, float, float, float]:
    """The mean, how far a run's interval reaches below and above on average, and the variance between runs."""
    values, lows, highs, _ = np.array(runs).T
    return values.mean(), (values - lows).mean(), (highs - values).mean(), values.var(ddof=len(runs) > 1)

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


class Bounds(NamedTuple):
    """A value and its interval, signed so that larger is more robust."""

    value: float
    low: float
    high: float
    known: bool = True  # If not, `value` is only the least that it can be, and `high` is infinite.


def mean(runs: Sequence[Bounds]) -> Bounds:
    value, below, above, variance = _summary(runs)
    spread = stdtrit(len(runs) - 1, 1 - ALPHA / 2) * math.sqrt(variance / len(runs)) if len(runs) > 1 else math.inf
    known = all(run.known for run in runs)
    return Bounds(value, value - math.hypot(spread, below), value + math.hypot(spread, above), known)


def difference(first: Sequence[Bounds], second: Sequence[Bounds], comparisons: int = 1) -> Bounds:
    """Each method needs two runs. So many `comparisons` are all right together with 95% confidence (Bonferroni)."""
    (one, one_below, one_above, _), (other, other_below, other_above, _) = _summary(first), _summary(second)
    tail, value = ALPHA / comparisons / 2, one - other
    spread, wider = _spread([first, second], tail), ndtri(tail) / ndtri(ALPHA / 2)
    low = value - math.hypot(spread, wider * one_below, wider * other_above)
    high = value + math.hypot(spread, wider * one_above, wider * other_below)
    return Bounds(value, low, high, all(run.known for run in (*first, *second)))


def _summary(runs: Sequence[Bounds]) -> tuple[float, float, float, float]:
    """The mean, how far a run's interval reaches below and above on average, and the variance between runs."""
    values, lows, highs, _ = np.array(runs).T
    return values.mean(), (values - lows).mean(), (highs - values).mean(), values.var(ddof=len(runs) > 1)


def _spread(methods: Sequence[Sequence[Bounds]], tail: float) -> float:
    """The wider of Welch's margin and Student's: Welch's alone is too narrow when few runs agree by chance."""
    counts, variances = np.array([(len(runs), _summary(runs)[3] + 1e-30) for runs in methods]).T
    shares, freedom = variances / counts, counts - 1
    welch = stdtrit(shares.sum() ** 2 / (shares**2 / freedom).sum(), 1 - tail) * math.sqrt(shares.sum())
    student = stdtrit(freedom.sum(), 1 - tail) * math.sqrt(np.average(variances, weights=freedom) * (1 / counts).sum())
    return float(max(welch, student))

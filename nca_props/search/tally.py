"""Summing up the trials of one condition."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv

from nca_props.records.finding import Tally
from nca_props.records.outcome import Outcome


class Tallier:
    """Keeps a few numbers a trial, so that a long run need not keep its outcomes."""

    def __init__(self) -> None:
        self._measures: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._failures: Counter[str] = Counter()
        self._clipped = False
        self._samples: set[int | None] = set()

    def add(self, outcomes: Sequence[Outcome]) -> "Tallier":
        for outcome in outcomes:
            for name, value in {"error": outcome.error, **outcome.measures}.items():
                self._measures[name].extend(() if value is None else (value,))
        self._failures.update(o.failure or "failed" for o in outcomes if not o.survived)
        self._clipped |= any(o.clipped for o in outcomes)
        self._samples.update(o.sample for o in outcomes)
        return self

    def tally(self) -> Tally:
        measures = {name: np.array(values) for name, values in self._measures.items()}
        errors = measures.pop("error", np.zeros(0))
        survived = len(errors) - self._failures.total()
        return Tally(
            trials=len(errors),
            survived=survived,
            interval=interval(survived, len(errors)),
            error=_quantile(errors, 0.5),
            error_low=_quantile(errors, 0.1),
            error_high=_quantile(errors, 0.9),
            measures={name: _quantile(values, 0.5) for name, values in measures.items()},
            failures=dict(self._failures.most_common()),
            failure=self._failures.most_common(1)[0][0] if self._failures else None,
            samples=len(self._samples - {None}) or None,
            clipped=self._clipped,
        )


def tally(outcomes: Sequence[Outcome]) -> Tally:
    return Tallier().add(outcomes).tally()


def interval(survived: int, trials: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval."""
    low = betaincinv(survived, trials - survived + 1, 0.025) if survived else 0.0
    high = betaincinv(survived + 1, trials - survived, 0.975) if survived < trials else 1.0
    return float(low), float(high)


def _quantile(values: np.ndarray, share: float) -> float | None:
    """A value that is not finite counts as the largest."""
    if not len(values):
        return None
    huge = 1e300
    value = float(np.quantile(np.nan_to_num(values, nan=huge, posinf=huge), share))
    return value if value < math.sqrt(huge) else None

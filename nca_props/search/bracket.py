"""Certify where a ray stops holding: sweep, shrink a failure, scout the edge, then confirm on fresh rngs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nca_props.records.condition import Case, Condition
from nca_props.search.edge import fit
from nca_props.search.explore import shrink, steps_out
from nca_props.search.falsify import Failure
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import certifies, patience, refutes
from nca_props.search.sweep import Sweep, sweep

ALPHA = 0.05
"""The chance that either end of a bracket is wrong, shared evenly among the attempts on both sides."""
SCOUT_ROUNDS = 10


@dataclass(frozen=True)
class Bracket:
    """`holds` and `fails` are indices into the ray."""

    holds: int | None
    fails: int | None
    failure: Failure | None
    sweep: Sweep


def bracket(
    conditions: Sequence[Condition], sampler: Sampler, probability: float, trials: int, attempts: int, rng: int
) -> Bracket:
    """`trials` is the size of each scouting sample, and `attempts` how many levels may be tested on each side."""
    seen = sweep(conditions, sampler, probability, trials)
    edge = _Edge(conditions[: seen.reach + 1], sampler, probability, ALPHA / (2 * attempts))
    fails, failure = None, None
    if seen.wall is not None:
        edge.scout(seen.wall, trials, rng)
        fails, failure = edge.refute(attempts)
    last = min(seen.judged, seen.reach, *(level - 1 for level in (fails,) if level is not None))
    holds = edge.certify(last, attempts, boldly=seen.wall is None) if seen.complete else None
    if seen.wall is None and holds != last:
        # The far end did not certify, so there may be a failure that the sweep's few trials missed.
        fails, failure = edge.refute(attempts, beyond=-1 if holds is None else holds)
    return Bracket(holds, fails, failure, seen)


@dataclass(frozen=True)
class _Edge:
    conditions: Sequence[Condition]
    sampler: Sampler
    probability: float
    alpha: float

    def scout(self, wall: int, trials: int, rng: int) -> None:
        sampler, conditions = self.sampler, self.conditions
        pinned = next(rng for rng, outcome in sampler.samples[conditions[wall]] if not outcome.survived)

        def fails(level: int) -> bool:
            return not sampler.exhausted and not sampler.again(Case(conditions[level], pinned)).survived

        level = shrink(steps_out(wall), wall, fails, rng)
        for round_ in range(SCOUT_ROUNDS):
            list(sampler.stream(conditions[level], trials))
            survival, _ = self._fit()
            aim = (0.5, self.probability)[round_ % 2]
            level = int(np.abs(survival - aim).argmin())

    def refute(self, attempts: int, beyond: int = -1) -> tuple[int | None, Failure | None]:
        """The nearest level shown to fail."""
        best, failure = None, None
        for _ in range(attempts):
            survival, left = self._fit()
            open_ = np.arange(beyond + 1, len(survival) if best is None else best)
            promising = open_[survival[open_] <= self.probability**4.5]
            if not len(open_) or (best is not None and not self._worth(promising[:1], best, int(np.sum(left > 0.98)))):
                break
            level = int(promising[0] if len(promising) else open_[-1])
            condition = self.conditions[level]
            before = len(self.sampler.samples[condition])
            outcomes = self.sampler.stream(condition, patience(self.probability))
            if refutes((outcome.survived for outcome in outcomes), self.probability, self.alpha):
                best, failure = level, Failure(condition, self.sampler.samples[condition][before:])
            else:
                beyond = level
        return best, failure

    def certify(self, last: int, attempts: int, boldly: bool) -> int | None:
        """The farthest level, up to `last`, shown to hold. `boldly` starts at `last` itself."""
        best = None
        for attempt in range(attempts):
            survival, left = self._fit()
            open_ = np.arange(0 if best is None else best + 1, last + 1)
            # Until a level is certified, the last chances are taken with more care.
            daring = 0.3 if best is not None else {1: 0.05, 2: 0.2}.get(attempts - attempt, 0.3)
            loss = (1 - self.probability) * daring
            promising = open_[left[open_] >= 1 - loss]
            if not len(open_) or (best is not None and not self._worth(promising[-1:], best, last + 1)):
                break
            level = last if boldly and not attempt else int(promising[-1] if len(promising) else open_[0])
            # A model that fails once in forty everywhere needs long to show that it holds.
            outcomes = self.sampler.stream(self.conditions[level], 2 * patience(self.probability))
            if certifies((outcome.holds for outcome in outcomes), self.probability, self.alpha, survival[0] / left[0]):
                best = level
            else:
                last = level - 1 if level else 0
        return best

    @staticmethod
    def _worth(candidate: np.ndarray, best: int, other_end: int) -> bool:
        """Whether another attempt would take a good part off the bracket."""
        return bool(len(candidate) and 4 * abs(candidate[0] - best) >= abs(other_end - best))

    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        outcomes = [self.sampler.outcomes(condition) for condition in self.conditions]
        survived = np.array([sum(outcome.survived for outcome in level) for level in outcomes])
        return fit(survived, np.array(list(map(len, outcomes))) - survived)

"""Certify where a ray stops holding: sweep it, find the edge, then confirm on fresh rngs."""

from dataclasses import dataclass

import numpy as np

from nca_props.records.profile import Profile
from nca_props.search.falsify import Failure
from nca_props.search.narrow import RayTrials
from nca_props.search.sequential import certifies, patience, refutes
from nca_props.search.sweep import COARSE, Sweep, sweep

ALPHA = 0.05
"""The chance that either end of a bracket is wrong, shared evenly among the attempts on both sides."""
EDGE_TRIALS = 8
"""Spent on finding the edge as closely as the levels allow, in units of a sweep's trials at one level."""


@dataclass(frozen=True)
class Bracket:
    """`holds` and `fails` are indices into the ray."""

    holds: int | None
    fails: int | None
    failure: Failure | None
    sweep: Sweep


def bracket(ray: RayTrials, profile: Profile) -> Bracket:
    """Half of the trials for estimates come first, and so show where to certify. The rest are spent only if the
    trials of certifying leave the intervals too wide."""
    seen = sweep(ray.conditions, ray.sampler, ray.probability, profile.sweep_trials)
    ends = _Ends(ray, seen.reach, profile.bracket_attempts)
    # A crossing that is close to a level would take any number of trials to place on one side of it.
    width = max(profile.estimate_width, 2 / max(len(ray.levels) - 1, 1))
    fails, failure = None, None
    if seen.wall is not None and seen.wall <= seen.judged:
        ray.narrow(seen.reach, 0, EDGE_TRIALS * profile.sweep_trials)
        ray.narrow(seen.reach, width, profile.estimate_trials // 2, area=True)
    if seen.wall is not None:
        fails, failure = ends.refute()
    last = min(seen.judged, seen.reach, len(ray.levels) if fails is None else fails - 1)
    holds = ends.certify(last, boldly=seen.wall is None) if seen.complete else None
    if seen.wall is None and holds != last:
        # The far end did not certify, so there may be a failure that the sweep's few trials missed.
        fails, failure = ends.refute(beyond=-1 if holds is None else holds)
    ray.narrow(seen.judged, width, profile.estimate_trials // 2, area=True)
    if seen.wall is not None and ray.sampler.trials < profile.estimate_trials:
        # A steep curve needed few trials, and can fall from 90% to 10% in a move that the gate would miss with those.
        ray.narrow(seen.judged, 0, EDGE_TRIALS * profile.sweep_trials)
    return Bracket(holds, fails, failure, seen)


def swept_only(ray: RayTrials, profile: Profile) -> Bracket:
    """A coarse sweep, and enough trials at its edge for the gate to see a large loss."""
    seen = sweep(ray.conditions, ray.sampler, ray.probability, profile.sweep_trials, COARSE)
    if seen.wall is not None:
        ray.narrow(seen.judged, 0, EDGE_TRIALS * profile.sweep_trials)
    return Bracket(None, None, None, seen)


@dataclass(frozen=True)
class _Ends:
    """The fitted curve only chooses the levels to test. What is certified rests on the sequential tests alone."""

    ray: RayTrials
    reach: int
    attempts: int
    """How many levels may be tested on each side."""

    @property
    def alpha(self) -> float:
        return ALPHA / (2 * self.attempts)

    def refute(self, beyond: int = -1) -> tuple[int | None, Failure | None]:
        """The nearest level shown to fail."""
        sampler, probability = self.ray.sampler, self.ray.probability
        best, failure = None, None
        for _ in range(self.attempts):
            survival = self.ray.fit(self.reach).survival
            open_ = np.arange(beyond + 1, len(survival) if best is None else best)
            promising = open_[survival[open_] <= probability**4.5]
            unharmed = int(np.sum(survival > 0.98 * survival[0]))
            if not len(open_) or (best is not None and not _worth(promising[:1], best, unharmed)):
                break
            level = int(promising[0] if len(promising) else open_[survival[open_].argmin()])
            condition = self.ray.conditions[level]
            before = len(sampler.samples[condition])
            if refutes((o.survived for o in sampler.stream(condition, patience(probability))), probability, self.alpha):
                best, failure = level, Failure(condition, sampler.samples[condition][before:])
            else:
                beyond = level
        return best, failure

    def certify(self, last: int, boldly: bool) -> int | None:
        """The farthest level, up to `last`, shown to hold. `boldly` starts at `last` itself."""
        sampler, probability = self.ray.sampler, self.ray.probability
        best = None
        for attempt in range(self.attempts):
            survival = np.minimum.accumulate(self.ray.fit(self.reach).survival)
            open_ = np.arange(0 if best is None else best + 1, last + 1)
            # Until a level is certified, the last chances are taken with more care.
            daring = 0.25 if best is not None else {1: 0.05, 2: 0.15}.get(self.attempts - attempt, 0.25)
            plateau = np.median(survival[survival >= min(probability, survival[0])])
            promising = open_[survival[open_] >= plateau * (1 - (1 - probability) * daring)]
            if not len(open_) or (best is not None and not _worth(promising[-1:], best, last + 1)):
                break
            level = last if boldly and not attempt else int(promising[-1] if len(promising) else open_[0])
            # A model that fails once in forty everywhere needs long to show that it holds.
            outcomes = sampler.stream(self.ray.conditions[level], (3 if best is None else 2) * patience(probability))
            if certifies((outcome.holds for outcome in outcomes), probability, self.alpha, survival[level]):
                best = level
            else:
                last = level - 1 if level else 0
        return best


def _worth(candidate: np.ndarray, best: int, other_end: int) -> bool:
    """Whether another attempt would take a good part off the bracket."""
    return bool(len(candidate) and 3 * abs(candidate[0] - best) >= abs(other_end - best))

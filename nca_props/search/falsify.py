"""Look for a condition that breaks a claim, confirm it on fresh rngs, and shrink it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from hypothesis import strategies as st
from hypothesis import target

from nca_props.records.condition import Case, Condition
from nca_props.records.outcome import Outcome
from nca_props.search.explore import LARGEST_DRAW, smallest
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import patience, refutes

PINNED = 2
"""A smaller case must fail on this many pinned rngs. One alone shrinks too far, to where failure is rare."""
FALLBACKS = 3


@dataclass(frozen=True)
class Failure:
    """A condition whose survival was shown, on fresh rngs, to be below the claim."""

    condition: Condition
    confirmation: list[tuple[int, Outcome]]
    minimal: bool = True

    @property
    def failing(self) -> list[tuple[int, Outcome]]:
        return [(rng, outcome) for rng, outcome in self.confirmation if not outcome.holds]


def confirm(sampler: Sampler, condition: Condition, probability: float, alpha: float) -> Failure | None:
    before = len(sampler.samples[condition])
    if refutes((outcome.holds for outcome in sampler.stream(condition, patience(probability))), probability, alpha):
        return Failure(condition, sampler.samples[condition][before:])
    return None


def fails_again(sampler: Sampler, failure: Failure, condition: Condition) -> bool:
    return not any(sampler.again(Case(condition, rng)).holds for rng, _ in failure.failing[:PINNED])


def falsify(
    strategy: st.SearchStrategy[Condition],
    sampler: Sampler,
    probability: float,
    alphas: Iterator[float],
    examples: int,
    shrink_budget: float,
    rng: int,
    guided: bool = False,
) -> Failure | None:
    """Each confirmation takes its error rate from `alphas`. `guided` steers the search toward high strain."""
    first: Failure | None = None
    trail: list[Condition] = []
    stop_at = 0.0
    cut_short = False

    @cache
    def still_fails(condition: Condition) -> bool:
        nonlocal cut_short
        assert first
        if condition == first.condition:
            return True
        cut_short |= sampler.spent >= stop_at
        if cut_short or not fails_again(sampler, first, condition):
            return False
        trail.append(condition)
        return True

    def fails(draw: tuple[Condition, int]) -> bool:
        nonlocal first, stop_at
        condition, _ = draw
        if first:
            return still_fails(condition)
        if sampler.exhausted:
            return False
        (outcome,) = sampler.sample([condition])
        if guided:
            target(outcome.strain)
        first = None if outcome.holds else confirm(sampler, condition, probability, next(alphas))
        stop_at = sampler.spent + shrink_budget
        return first is not None

    # The second draw lets a small region be tried more than once. Once shrinking begins it is ignored, and the flag
    # lets a draw that passed on its own rng be asked again on the pinned ones.
    draws = st.tuples(strategy, st.integers(0, LARGEST_DRAW))
    found = smallest(draws.map(lambda draw: (draw, first is not None)), lambda pair: fails(pair[0]), examples, rng)
    if first is None or found is None:
        return first
    shrunk = found[0][0]
    trail = trail[: trail.index(shrunk) + 1] if shrunk in trail else []
    return settle(sampler, first, trail, probability, alphas, minimal=not cut_short)


def settle(
    sampler: Sampler,
    first: Failure,
    trail: list[Condition],
    probability: float,
    alphas: Iterator[float],
    minimal: bool = True,
) -> Failure:
    """Confirm the last and smallest case of the trail. If it does not hold up, fall back toward the first failure."""
    best, low, high, index = first, 0, len(trail), len(trail) - 1
    for _ in range(1 + FALLBACKS):
        if low >= high:
            break
        if confirmed := confirm(sampler, trail[index], probability, next(alphas)):
            best, low = confirmed, index + 1
        else:
            high = index
        index = (low + high - 1) // 2
    return Failure(best.condition, best.confirmation, minimal and low == len(trail))

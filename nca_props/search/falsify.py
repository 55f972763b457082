"""Look for a condition that breaks a claim, confirm it on fresh rngs, and shrink it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeAlias

from hypothesis import strategies as st

from nca_props.records.condition import Case, Condition
from nca_props.records.outcome import Outcome
from nca_props.search.explore import LARGEST_DRAW, smallest
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import patience, refutes

PINNED = 2
"""A smaller case must fail on this many pinned rngs. One alone shrinks too far, to where failure is rare."""
FALLBACKS = 3

Draw: TypeAlias = tuple[Condition, int]
"""Hypothesis never repeats a draw, so the number lets a small region be tried more than once."""


@dataclass(frozen=True)
class Failure:
    """A condition whose survival was shown, on fresh rngs, to be below the claim."""

    condition: Condition
    confirmation: list[tuple[int, Outcome]]
    minimal: bool = True

    @property
    def failing(self) -> list[tuple[int, Outcome]]:
        return [(rng, outcome) for rng, outcome in self.confirmation if not outcome.holds]


def confirm(
    sampler: Sampler, condition: Condition, probability: float, alpha: float, budget: float = math.inf
) -> Failure | None:
    before, stop_at = len(sampler.samples[condition]), sampler.spent + budget
    outcomes = takewhile(lambda _: sampler.spent <= stop_at, sampler.stream(condition, patience(probability)))
    if refutes((outcome.holds for outcome in outcomes), probability, alpha):
        return Failure(condition, sampler.samples[condition][before:])
    return None


def fails_again(sampler: Sampler, failure: Failure, condition: Condition) -> bool:
    return not any(sampler.again(Case(condition, rng)).holds for rng, _ in failure.failing[:PINNED])


class Shrinking:
    """The way from a confirmed failure to a smaller one, on pinned rngs and within a budget. Each attempt to confirm
    the result may cost as much again."""

    def __init__(self, sampler: Sampler, first: Failure, budget: float) -> None:
        self._sampler, self._first, self._budget, self._stop_at = sampler, first, budget, sampler.spent + budget
        self._answers = {first.condition: True}
        self._finished = True

    def fails(self, condition: Condition) -> bool:
        if condition not in self._answers:
            self._finished &= self._sampler.spent < self._stop_at
            self._answers[condition] = self._finished and fails_again(self._sampler, self._first, condition)
        return self._answers[condition]

    def cut_short(self) -> None:
        self._finished = False

    def confirmed(self, shrunk: Condition | None, probability: float, alphas: Iterator[float]) -> Failure:
        """`shrunk` is where Hypothesis ended, if anywhere. If that does not hold up, fall back toward the first."""
        trail = [condition for condition, failed in self._answers.items() if failed]
        trail = [] if shrunk is None else trail[1 : trail.index(shrunk) + 1]
        best, low, high, index = self._first, 0, len(trail), len(trail) - 1
        for _ in range(1 + FALLBACKS):
            if low >= high:
                break
            if confirmed := confirm(self._sampler, trail[index], probability, next(alphas), self._budget):
                best, low = confirmed, index + 1
            else:
                high = index
            index = (low + high - 1) // 2
        return Failure(best.condition, best.confirmation, self._finished and shrunk is not None and low == len(trail))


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
    shrinking: Shrinking | None = None
    strains: defaultdict[Draw, float] = defaultdict(float)

    def fails(draw: Draw) -> bool:
        nonlocal shrinking
        condition, _ = draw
        if shrinking:
            return shrinking.fails(condition)
        if sampler.exhausted:
            return False
        (outcome,) = sampler.sample([condition])
        strains[draw] = outcome.strain
        if not outcome.holds and (first := confirm(sampler, condition, probability, next(alphas))):
            shrinking = Shrinking(sampler, first, shrink_budget)
        return shrinking is not None

    def cut_short() -> None:
        if shrinking:
            shrinking.cut_short()

    draws = st.tuples(strategy, st.integers(0, LARGEST_DRAW))
    found = smallest(draws, fails, examples, rng, strains.__getitem__ if guided else None, cut_short)
    return shrinking.confirmed(found[0], probability, alphas) if shrinking and found else None

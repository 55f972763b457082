"""Conditions that fail together though each of their parts holds alone."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from operator import or_

from hypothesis import strategies as st

from nca_props.records.condition import Condition
from nca_props.search.explore import shrink, steps_out
from nca_props.search.falsify import Failure, Shrinking, confirm, falsify
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import shares

GUESS_TRIALS = 8
CORNER_TRIALS = 2
ALONE_TRIALS = 16
ALPHA = 0.01
MOST_PARTS = 4


@dataclass(frozen=True)
class SafeRange:
    """The stretch of a ray that seems to hold alone, outward from the training condition."""

    name: str
    axis: str
    conditions: Sequence[Condition]

    @property
    def last(self) -> int:
        return len(self.conditions) - 1


@dataclass(frozen=True)
class Interaction:
    failure: Failure
    parts: list[tuple[SafeRange, int]]
    """Each ray that takes part, and its level."""
    alone: list[Condition]
    """What each part was tried as by itself."""

    @property
    def size(self) -> tuple[int, float]:
        """Fewer axes tell more, and so do shifts that are further inside what holds alone."""
        return len(self.parts), prod(level / safe.last for safe, level in self.parts)


def clearly_below(probability: float) -> float:
    """What a combination must refute. Parts that each hold can fail this often together by chance alone."""
    return probability**MOST_PARTS


def safe_level(conditions: Sequence[Condition], sampler: Sampler) -> int:
    """A quick guess at how far a ray holds. It certifies nothing."""

    def fails(level: int, trials: int = GUESS_TRIALS) -> bool:
        return not all(outcome.holds for outcome in sampler.stream(conditions[level], trials))

    last = len(conditions) - 1
    if not fails(last):
        return last
    level = bisect_left(range(1, last), True, key=fails)
    # On a shallow curve a few lucky trials go too far, so back off until a longer look agrees.
    while level and fails(level, ALONE_TRIALS):
        level -= max(level // 12, 1)
    return level


def interactions(
    first: SafeRange,
    partners: Sequence[SafeRange],
    sampler: Sampler,
    probability: float,
    examples: int,
    rng: int,
    alone: Callable[[Condition, Condition], Condition] = lambda whole, part: part,
) -> list[Interaction]:
    """Try `first` with each partner at their far corner, then search the rest for failures of up to four axes.

    `alone` gives the condition that is a fair trial, within a whole, of one part.
    """
    alphas, bar = shares(ALPHA), clearly_below(probability)
    parts_of: dict[Condition, list[tuple[SafeRange, int]]] = {}

    def together(*parts: tuple[SafeRange, int]) -> Condition:
        condition = reduce(or_, (safe.conditions[level] for safe, level in parts))
        parts_of[condition] = [part for part in parts if part[1]]
        return condition

    def shrunk_from_corner(partner: SafeRange) -> Failure | None:
        corner = first.last, partner.last

        def at(levels: tuple[int, int]) -> Condition:
            return together((first, levels[0]), (partner, levels[1]))

        if sampler.exhausted or all(outcome.holds for outcome in sampler.sample([at(corner)] * CORNER_TRIALS)):
            return None
        failure = confirm(sampler, at(corner), bar, next(alphas))
        if not failure:
            return None
        shrinking = Shrinking(sampler, failure, sampler.budget - sampler.spent)
        pairs = st.tuples(steps_out(first.last), steps_out(partner.last))
        least = shrink(pairs, corner, lambda levels: shrinking.fails(at(levels)), rng)
        return shrinking.confirmed(at(least), bar, alphas)

    failures = {partner.name: shrunk_from_corner(partner) for partner in partners}
    rest = [partner for partner in partners if not failures[partner.name]]
    found = [failure for failure in failures.values() if failure]
    if rest:
        others = st.sampled_from(rest).flatmap(lambda safe: st.tuples(st.just(safe), steps_out(safe.last, 1)))
        draws = st.tuples(
            steps_out(first.last), st.lists(others, min_size=1, max_size=MOST_PARTS - 1, unique_by=lambda p: p[0].axis)
        )
        conditions = draws.map(lambda draw: together((first, draw[0]), *draw[1]))
        budget = sampler.budget - sampler.spent
        found += filter(None, [falsify(conditions, sampler, bar, alphas, examples, budget, rng, guided=True)])
    candidates = []
    for failure in found:
        parts = parts_of[failure.condition]
        apart = [alone(failure.condition, safe.conditions[level]) for safe, level in parts]
        candidates.append(Interaction(failure, parts, apart))
    # What fails without the first range belongs to another search.
    ours = [each for each in candidates if len(each.parts) > 1 and each.parts[0][0] is first]
    real = [each for each in ours if _each_holds(each, sampler, probability)]
    return sorted(real, key=lambda each: each.size)


def _each_holds(interaction: Interaction, sampler: Sampler, probability: float) -> bool:
    for condition in interaction.alone:
        outcomes = sampler.at_least(ALONE_TRIALS, condition)
        if sum(outcome.holds for outcome in outcomes) < probability * len(outcomes):
            return False
    return True

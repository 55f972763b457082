"""Sequential tests of "survival probability is at least p", as bets.

Wealth starts at 1 and each trial multiplies it by a likelihood ratio. If the side bet against is true, wealth ever
reaches 1 / alpha with probability at most alpha (Ville's inequality), whenever the test chooses to stop.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

GIVE_UP = 0.03
"""Wealth at which a test is not worth going on with. Stopping early can only lose power."""


def certifies(survivals: Iterable[bool], probability: float, alpha: float, expected: float = 1.0) -> bool:
    """Whether the trials show survival above `probability`. At 0.9 it bets on `expected`, kept within 0.955 to 0.99.

    Any bet is valid if it is chosen before the trials. The one nearest the truth wins soonest.
    """
    spare = 1 - probability
    return _wins(survivals, probability, [min(max(expected, 1 - 0.45 * spare), 1 - 0.1 * spare)], alpha)


def refutes(survivals: Iterable[bool], probability: float, alpha: float) -> bool:
    """Whether the trials show survival below `probability`. At 0.9 the stake is split over 0.77, 0.5 and 0.1."""
    return _wins(survivals, probability, [probability**power for power in (2.5, 6.5, 22)], alpha)


def patience(probability: float) -> int:
    """The most trials that a test of failure may take: 150 at 0.9."""
    return math.ceil(round(15 / (1 - probability), 6))


def shares(alpha: float) -> Iterator[float]:
    """Error rates for any number of attempts, that add up to `alpha`."""
    return (alpha / (attempt * (attempt + 1)) for attempt in count(1))


def _wins(survivals: Iterable[bool], null: float, alternatives: Sequence[float], alpha: float) -> bool:
    stakes = [1 / len(alternatives)] * len(alternatives)
    for survived in survivals:
        ratios = [q / null if survived else (1 - q) / (1 - null) for q in alternatives]
        stakes = [stake * ratio for stake, ratio in zip(stakes, ratios, strict=True)]
        if not GIVE_UP < sum(stakes) < 1 / alpha:
            break
    return sum(stakes) >= 1 / alpha

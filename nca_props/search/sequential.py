"""Sequential tests of "survival probability is at least p", as bets.

Wealth starts at 1 and each trial multiplies it by a likelihood ratio. If the side bet against is true, wealth ever
reaches 1 / alpha with probability at most alpha (Ville's inequality), whenever the test chooses to stop.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

GIVE_UP = 0.03
"""Wealth at which a test is not worth going on with. Stopping early can only lose power."""


class Bet:
    """A bet against survival of `probability`. `stakes` splits the wealth among other survival probabilities."""

    def __init__(self, probability: float, stakes: Mapping[float, float], alpha: float) -> None:
        self._null, self._alpha = probability, alpha
        self._stakes = dict(stakes)
        self.wealth = 1.0

    @classmethod
    def on_odds(cls, probability: float, stakes: Mapping[float, float], alpha: float) -> "Bet":
        """`stakes` is by multiple of the odds of failure, which is as hard to tell apart at any probability."""
        odds = (1 - probability) / probability
        return cls(probability, {1 / (1 + factor * odds): stake for factor, stake in stakes.items()}, alpha)

    def add(self, survived: bool) -> None:
        for rival in self._stakes:
            self._stakes[rival] *= rival / self._null if survived else (1 - rival) / (1 - self._null)
        self.wealth = sum(self._stakes.values())

    @property
    def won(self) -> bool:
        return self.wealth >= 1 / self._alpha

    @property
    def hopeless(self) -> bool:
        return self.wealth <= GIVE_UP


def certifies(survivals: Iterable[bool], probability: float, alpha: float, expected: float = 1.0) -> bool:
    """Whether the trials show survival above `probability`. At 0.9 it bets on `expected`, kept within 0.955 to 0.99.

    Any bet is valid if it is chosen before the trials. The one nearest the truth wins soonest.
    """
    spare = 1 - probability
    return _wins(Bet(probability, {min(max(expected, 1 - 0.45 * spare), 1 - 0.1 * spare): 1}, alpha), survivals)


def refutes(survivals: Iterable[bool], probability: float, alpha: float) -> bool:
    """Whether the trials show survival below `probability`. At 0.9 the stake is split over 0.77, 0.5 and 0.1."""
    return _wins(Bet(probability, {probability**power: 1 / 3 for power in (2.5, 6.5, 22)}, alpha), survivals)


def patience(probability: float) -> int:
    """The most trials that a test of failure may take: 150 at 0.9."""
    return math.ceil(round(15 / (1 - probability), 6))


def shares(alpha: float) -> Iterator[float]:
    """Error rates for any number of attempts, that add up to `alpha`."""
    return (alpha / (attempt * (attempt + 1)) for attempt in count(1))


def _wins(bet: Bet, survivals: Iterable[bool]) -> bool:
    for survived in survivals:
        bet.add(survived)
        if bet.won or bet.hopeless:
            break
    return bet.won

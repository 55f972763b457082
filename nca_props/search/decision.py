"""Whether a claim held, failed or is undecided, from one sequence of fresh trials."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nca_props.records.outcome import Outcome
from nca_props.search.coverage import Coverage
from nca_props.search.falsify import Failure
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import Bet
from nca_props.search.tally import interval

HELD_ALPHA = 0.05
BETTER = {1 / 30: 0.45, 1 / 4: 0.2, 1 / 2: 0.3, 1 / 1.4: 0.05}
"""Stakes by multiple of the claim's odds of failure. At 0.9, they are on survival of 0.996, 0.97, 0.95 and 0.93."""
WORSE = {1.6: 0.1, 2.25: 0.5, 9: 0.2, 81: 0.2}
"""At 0.9, on 0.85, 0.8, 0.5 and 0.1."""
CLEARLY_WORSE = {2.25: 0.5, 9: 0.25, 81: 0.25}
"""For one condition among many. A stake on 0.85 would be slow to clear a good one."""


class Decision(NamedTuple):
    failure: Failure | None
    status: Literal["held", "failed", "undecided"]
    outcomes: list[Outcome]
    pooled: bool = False
    """The conditions were shown to fail on average. That of `failure` failed most often, and is not confirmed alone."""


def most_trials(examples: int, probability: float) -> int:
    """25 times `examples` at 0.9."""
    return math.ceil(round(2.25 * examples / (probability * (1 - probability)), 6))


def decide(
    coverage: Coverage, sampler: Sampler, probability: float, alphas: Iterator[float], examples: int
) -> Decision:
    """Every trial counts toward two bets, that mean survival is above the claim and that it is below.

    A condition that fails once is then tried until it is confirmed or cleared, and meanwhile the claim cannot hold.
    The bets stay valid, as each trial's condition is chosen before its rng is used.
    """
    better, worse = Bet.on_odds(probability, BETTER, HELD_ALPHA), Bet.on_odds(probability, WORSE, next(alphas))
    outcomes: list[Outcome] = []
    most = most_trials(examples, probability)
    fewest = max(examples, coverage.least, math.ceil(math.log(0.025, probability)))

    def onward(start: int) -> Iterator[Outcome]:
        """A batch ends where a flawless model is done, so that none of its trials is computed in vain."""
        for numbers in (range(start, fewest), range(max(start, fewest), most)):
            yield from sampler.each(map(coverage.__getitem__, numbers))

    covered, trials = 0, onward(0)
    suspect, since = None, 0
    while len(outcomes) < most:
        outcomes.append(outcome := next(trials))
        better.add(outcome.holds)
        worse.add(outcome.holds)
        covered += suspect is None
        condition = coverage[covered - 1]
        if suspect:
            suspect.add(outcome.holds)
            if suspect.won:
                return Decision(Failure(condition, sampler.samples[condition][since:]), "failed", outcomes)
            if suspect.hopeless:
                suspect, trials = None, onward(covered)
        elif not outcome.holds and len(coverage.spread) > 1:
            suspect, since = Bet.on_odds(probability, CLEARLY_WORSE, next(alphas)), len(sampler.samples[condition])
            trials = sampler.stream(condition, most)
        if worse.won:
            worst = max(sampler.samples, key=lambda each: sum(not o.holds for o in sampler.outcomes(each)))
            return Decision(Failure(worst, list(sampler.samples[worst])), "failed", outcomes, len(sampler.samples) > 1)
        enough = not suspect and covered >= coverage.least and len(outcomes) >= fewest
        # The interval that is shown beside the verdict must agree with it.
        if enough and better.won and interval(sum(o.holds for o in outcomes), len(outcomes))[0] >= probability:
            return Decision(None, "held", outcomes)
    return Decision(None, "undecided", outcomes)

"""How often a claim is held, failed or undecided, on synthetic models whose survival is known.

python benchmarks/claims.py [SIMULATIONS [PROBABILITY [PROFILE ...]]]
"""

import random
import sys
from collections import Counter
from functools import cache
from statistics import median

from hypothesis import strategies as st

from nca_props.harness.context import FALSE_ALARMS, LEAST_SHARES
from nca_props.harness.verdicts import DRAWS_PER_EXAMPLE
from nca_props.records.condition import Condition
from nca_props.records.outcome import Outcome
from nca_props.records.profile import PROFILES
from nca_props.search.coverage import cover
from nca_props.search.decision import decide
from nca_props.search.explore import examples_of
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import shares
from nca_props.strategies import fire_rates, noise_levels, rollout_lengths

SURVIVED, DIED = Outcome(True, 0.0), Outcome(False, 1.0, "died")
DRAWINGS = 10
"""Drawing a region's conditions costs more than all else, so simulations take turns with this many drawings."""

REGIONS = {
    "one condition": st.just(Condition(x=1)),
    "one axis": st.builds(Condition, x=noise_levels(0, 0.05).map(lambda noise: noise / 0.05)),
    "both sides": st.builds(Condition, x=fire_rates(0.4, 1).map(lambda rate: (rate - 0.4) / 0.6)),
    "log scale": st.builds(Condition, x=rollout_lengths(128, 1000).map(lambda steps: (steps - 128) / 872)),
    "three axes": st.builds(Condition, a=fire_rates(), x=noise_levels(0, 1), z=rollout_lengths()),
    "floats": st.builds(Condition, x=st.floats(0, 1)),
}
"""In each, x runs from 0 to 1."""


def flat(survival):
    return lambda x, place: survival


def dead_tenth(x, place):
    return float(not 0.9 * place <= x <= 0.9 * place + 0.1)


def weak_end(x, place):
    return 0.8 if x == 1 else 1.0


@cache
def drawn(region, count, rng):
    return examples_of(REGIONS[region], count, rng)


def simulate(region, survival, profile, rng, probability=0.9, batch=1):
    """One claim's decision. `survival` takes x, and a place from 0 to 1 that differs between simulations."""
    place = random.Random(rng).random()

    def evaluate(cases):
        # A case's rng is a hash of 48 bits, so it is a uniform draw already.
        return [SURVIVED if case.rng / 2**48 < survival(case.condition["x"], place) else DIED for case in cases]

    examples = PROFILES[profile].examples
    coverage = cover(drawn(region, DRAWS_PER_EXAMPLE * examples, rng % DRAWINGS), {}, rng)
    sampler, alphas = Sampler(evaluate, rng, batch=batch), shares(FALSE_ALARMS / LEAST_SHARES)
    return decide(coverage, sampler, probability, alphas, examples)


def main(count=1000, probability=0.9, *profiles):
    count, probability = int(count), float(probability)
    # At other probabilities the odds of failure are the same multiples of the claim's as these are at 0.9.
    truths = [1 / (1 + 9 * (1 / each - 1) * (1 / probability - 1)) for each in (1, 0.99, 0.98, 0.95, 0.9, 0.85, 0.8)]
    rows = [(f"{truth:.3g}", "one axis", flat(truth)) for truth in truths]
    rows += [(f"{truth:.3g}", "one condition", flat(truth)) for truth in (truths[3], truths[-1])]
    rows += [("0 on a tenth", region, dead_tenth) for region in REGIONS if region != "one condition"]
    rows += [("0.8 at the end", "one axis", weak_end)]
    print("profile   survival        region          held  undecided  failed  median trials")
    for profile in profiles or PROFILES:
        for name, region, survival in rows:
            statuses, trials = Counter(), []
            for rng in range(count):
                decision = simulate(region, survival, profile, rng, probability)
                statuses[decision.status] += 1 / count
                trials.append(len(decision.outcomes))
            shown = f"{statuses['held']:6.1%} {statuses['undecided']:10.1%} {statuses['failed']:7.1%}"
            print(f"{profile:9} {name:15} {region:13} {shown} {median(trials):14.0f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""How often the search is wrong, on synthetic survival curves whose answers are known.

python benchmarks/oracles.py [SIMULATIONS]
"""

import math
import random
import sys
from dataclasses import dataclass
from statistics import median

from nca_props.records.condition import Condition, derive_rng
from nca_props.records.outcome import Outcome
from nca_props.records.profile import DEFAULT
from nca_props.search.bracket import bracket
from nca_props.search.explore import steps_out
from nca_props.search.falsify import falsify
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import shares

P = 0.9
LEVELS = [Condition(x=i / 80) for i in range(81)]

CURVES = {
    "steep": lambda x, edge: 1 / (1 + math.exp((x - edge) / 0.01)),
    "shallow": lambda x, edge: 1 / (1 + math.exp((x - edge) / 0.06)),
    "step": lambda x, edge: float(x < edge),
    "plateau": lambda x, edge: 0.95 if x < edge else 0.0,
    "dip": lambda x, edge: 0.3 if edge - 0.3 < x < edge - 0.195 else float(x < edge + 0.15),
}


def oracle(survival):
    """An evaluate function whose trials survive with probability survival(condition)."""

    def evaluate(cases):
        chances = [random.Random(derive_rng(*case)).random() < survival(case.condition) for case in cases]
        return [Outcome(survived, float(not survived), failure=None if survived else "died") for survived in chances]

    return evaluate


@dataclass
class Simulation:
    wrong: bool
    width: float | None
    dip_reported: bool
    trials: int


def simulate_bracket(name, rng):
    edge = random.Random(rng).uniform(0.4, 0.7)
    truth = [CURVES[name](level["x"], edge) for level in LEVELS]
    sampler = Sampler(oracle(lambda condition: CURVES[name](condition["x"], edge)), rng, DEFAULT.bracket_budget)
    found = bracket(LEVELS, sampler, P, DEFAULT.sweep_trials, DEFAULT.bracket_attempts, rng)
    # Stricter than the definition: every level up to holds_at must hold, not only that one.
    wrong = found.holds is not None and min(truth[: found.holds + 1]) < P
    wrong |= found.fails is not None and truth[found.fails] >= P
    width = None if found.holds is None or found.fails is None else (found.fails - found.holds) / 80
    return Simulation(wrong, width, bool(found.sweep.dips), sampler.trials)


def falsely_alarmed(name, rng):
    """One claim that spends a whole run's 1%, out to the last level at which the curve holds."""
    edge = random.Random(rng).uniform(0.4, 0.7)
    curve = CURVES.get(name, lambda x, edge: P if x < edge else 0.0)
    last = next(i for i, level in enumerate(LEVELS) if curve(level["x"], edge) < P) - 1
    sampler = Sampler(oracle(lambda condition: curve(condition["x"], edge)), rng)
    strategy = steps_out(last).map(LEVELS.__getitem__)
    return falsify(strategy, sampler, P, shares(0.01), DEFAULT.examples, 0, rng) is not None


def main(count):
    print("curve      wrong  decided  median width  dip reported  median trials  false alarms")
    for name in CURVES:
        runs = [simulate_bracket(name, rng) for rng in range(count)]
        widths = [run.width for run in runs if run.width is not None]
        alarms = sum(falsely_alarmed(name, rng) for rng in range(count))
        print(
            f"{name:9} {sum(run.wrong for run in runs) / count:6.1%} {len(widths) / count:8.1%} {median(widths):13.3f} "
            f"{sum(run.dip_reported for run in runs) / count:13.1%} {median(run.trials for run in runs):14.0f} "
            f"{alarms / count:13.1%}",
            flush=True,
        )
    print(f"exactly {P}: {sum(falsely_alarmed('flat', rng) for rng in range(count)) / count:.1%} false alarms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)

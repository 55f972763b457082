"""How often brackets, estimates and the gate are wrong, on synthetic survival curves whose answers are known.

python benchmarks/oracles.py [SIMULATIONS [PROFILE [CURVE ... gate]]]
"""

import csv
import math
import random
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np

from nca_props.records.axis import ladder
from nca_props.records.boundary import Boundary, Point
from nca_props.records.condition import Condition, derive_rng
from nca_props.records.finding import Setting, Tally
from nca_props.records.outcome import Outcome
from nca_props.records.profile import DEFAULT, profile_named
from nca_props.search.bracket import bracket, swept_only
from nca_props.search.gate import change
from nca_props.search.narrow import RayTrials
from nca_props.search.sampler import Sampler
from nca_props.search.tally import interval

P = 0.9
FINELY = 8001
LEVELS = [Condition(x=i / 80) for i in range(81)]
OUTCOMES = {True: Outcome(True, 0.0), False: Outcome(False, 1.0, failure="died")}
RUNS_AN_EDGE = 20
"""So many runs in a row share an edge, and so are runs of an unchanged model."""


def measured(damage):
    """The bundled snail's curve for one kind of wound."""
    table = (Path(__file__).parents[1] / "tests/fixtures/reference/severity.csv").read_text().splitlines()
    rows = [row for row in csv.DictReader(table) if row["damage"] == damage]
    severities = np.array([0, *(float(row["severity"]) for row in rows)])
    survivals = np.array([1, *(int(row["survived"]) / int(row["trials"]) for row in rows)])
    return lambda x, edge: float(np.interp(x, severities, survivals))


CURVES = {
    "steep": lambda x, edge: 1 / (1 + math.exp((x - edge) / 0.01)),
    "shallow": lambda x, edge: 1 / (1 + math.exp((x - edge) / 0.06)),
    "step": lambda x, edge: float(x < edge),
    "plateau": lambda x, edge: 0.95 if x < edge else 0.0,
    "dip": lambda x, edge: 0.3 if edge - 0.3 < x < edge - 0.195 else float(x < edge + 0.15),
}
WOUNDS = {damage: measured(damage) for damage in ("slice", "band")}
SHAPES = CURVES | WOUNDS | {"level": lambda x, edge: 0.98}


def oracle(survival):
    """An evaluate function whose trials survive with probability survival(condition)."""
    return lambda cases: [OUTCOMES[derive_rng(*case) / 2**48 < survival(case.condition)] for case in cases]


def ray_trials(survival, rng=0, levels=None, **sampler):
    """A ray along which survival(level) is the truth. Each trial has its own rng, which is a uniform 48-bit number."""
    levels = levels or [level["x"] for level in LEVELS]
    bars = {x: survival(x) * 2**48 for x in levels}
    trials = Sampler(lambda cases: [OUTCOMES[case.rng < bars[case.condition["x"]]] for case in cases], rng, **sampler)
    return RayTrials(levels, [Condition(x=x) for x in levels], trials, P)


def searched(survival, rng=0, levels=None, profile=DEFAULT, search=bracket):
    """What a report would store of that ray."""
    ray = ray_trials(survival, rng, levels, budget=profile.bracket_budget)
    found, levels = search(ray, profile), ray.levels

    def point(index):
        outcomes = ray.sampler.outcomes(ray.conditions[index])
        counts = sum(outcome.survived for outcome in outcomes), len(outcomes)
        tally = Tally(survived=counts[0], trials=counts[1], interval=interval(*counts))
        return Point(level=levels[index], setting=Setting(settings={"x": f"{levels[index]:g}"}), tally=tally)

    holds, fails = (None if end is None else levels[end] for end in (found.holds, found.fails))
    return Boundary(
        name="x", axis="x", side="above", variant="", title="x", capability="shift", origin=levels[0],
        limit=levels[-1], status="bracketed" if search is bracket else "swept", holds_at=holds, fails_at=fails,
        trials=ray.sampler.trials, curve=list(map(point, ray.tried)), dips=found.sweep.dips,
        **ray.fit(len(levels) - 1).estimates,
    )  # fmt: skip


@dataclass
class Simulation:
    boundary: Boundary
    wrong: bool
    covered: list[bool]
    """By estimate, halfway and area."""
    widths: list[float]


@cache
def true_curve(name, edge, limit):
    return np.array([SHAPES[name](x, edge) for x in np.linspace(0, limit, FINELY)])


@cache
def simulate(name, rng, profile=DEFAULT, moved=0.0, search=bracket):
    """One search of a curve whose edge is near 0.4, or has `moved` inward by that share."""
    edge = random.Random(rng // RUNS_AN_EDGE).uniform(0.375, 0.425) * (1 - moved)
    levels = ladder(0, 0.95) if name in WOUNDS else None
    found = searched(lambda x: SHAPES[name](x, edge), derive_rng(name, rng, moved), levels, profile, search)
    xs = np.linspace(0, found.limit, FINELY)
    truth = true_curve(name, edge, found.limit)
    crossings = [xs[np.argmax(truth < p)] if truth.min() < p else math.inf for p in (P, 0.5)]
    ends = [(e.low, math.inf if e.high is None else e.high) for e in (found.estimate, found.halfway, found.area)]
    covered = [low <= true <= high for true, (low, high) in zip([*crossings, truth.mean()], ends, strict=True)]
    # Stricter than the definition: every level up to holds_at must hold, not only that one.
    wrong = found.holds_at is not None and truth[xs <= found.holds_at].min() < P
    wrong |= found.fails_at is not None and SHAPES[name](found.fails_at, edge) >= P
    return Simulation(found, bool(wrong), covered, [high - low for low, high in ends])


def flags_a_loss(name, rng, moved=0.25):
    return change(simulate(name, rng).boundary, simulate(name, rng, moved=moved).boundary).status == "lost"


def unchanged_comparison(rng, runs, boundaries=32):
    """The statuses of a whole comparison of two runs of one model, a fifth of whose axes are only swept.

    Each pair of curves is drawn from the first `runs` simulations of a shape.
    """
    draw, statuses = random.Random(rng), []
    for index in range(boundaries):
        name, first = draw.choice(list(SHAPES)), draw.randrange(runs // RUNS_AN_EDGE) * RUNS_AN_EDGE
        more = {} if index % 5 else {"search": swept_only}
        old, new = (simulate(name, first + run, **more).boundary for run in draw.sample(range(RUNS_AN_EDGE), 2))
        statuses.append(change(old, new).status)
    return statuses


def main(count=1000, profile="default", *names):
    count, more = int(count), {} if profile == "default" else {"profile": profile_named(profile)}
    print("curve     wrong  both ends  width  dips  trials  covered: estimate, halfway, area; and their median widths")
    for name in (name for name in SHAPES if name in names or not names):
        runs = [simulate(name, rng, **more) for rng in range(count)]
        found = [run.boundary for run in runs]
        widths = [b.fails_at - b.holds_at for b in found if None not in (b.holds_at, b.fails_at)]
        print(
            f"{name:8} {sum(run.wrong for run in runs) / count:6.1%} {len(widths) / count:10.1%}",
            f"{median(widths or [math.nan]):6.3f} {sum(bool(b.dips) for b in found) / count:5.0%}",
            f"{median(b.trials for b in found):7.0f}",
            *(f"{share:6.1%}" for share in np.mean([run.covered for run in runs], 0)),
            *(f"{width:6.3f}" for width in np.median([run.widths for run in runs], 0)),
            flush=True,
        )
    if "gate" in names or not (more or names):
        gate(count)


def gate(count):
    for name in ("steep", "shallow"):
        flagged = sum(flags_a_loss(name, rng) for rng in range(count))
        print(f"{name} curve moved in by a quarter: flagged in {flagged / count:.1%}", flush=True)
    comparisons = [unchanged_comparison(rng, max(count // 5, RUNS_AN_EDGE)) for rng in range(count)]
    failed = sum(bool({"lost", "vanished"} & set(statuses)) for statuses in comparisons)
    print(f"unchanged model: {failed / count:.1%} of comparisons fail;", Counter(np.ravel(comparisons).tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])

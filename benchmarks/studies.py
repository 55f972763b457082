"""How often a study is wrong, on simulated training runs whose survival curves are known.

python benchmarks/studies.py [STUDIES]
"""

import math
import sys
from types import SimpleNamespace

import numpy as np
from oracles import P, searched

from nca_props.studies.curves import STATISTICS, Curves
from nca_props.studies.intervals import SHARES, difference, mean

SLOPE, POOLS, POOL, BOUNDARIES = 0.02, 10, 40, 4
EDGES = {
    "nearly alike": lambda draw: draw.normal(0.4, 0.002, POOL),
    "normal": lambda draw: draw.normal(0.4, 0.05, POOL),
    "skewed": lambda draw: draw.lognormal(math.log(0.35), 0.25, POOL),
}
"""Where each training run's survival is 50%."""
HEADER = SimpleNamespace(probability=P, vocabulary=SimpleNamespace(axes={}))


def pool(edges, rng):
    """Runs that the real search has measured, all with one rng as in a real study, and their true means."""
    rays = [searched(lambda x, edge=edge: 1 / (1 + math.exp((x - edge) / SLOPE)), rng) for edge in edges]
    runs = [SimpleNamespace(boundaries=[ray.model_copy(update={"judged_to": 1.0})]) for ray in rays]
    truth = {"estimate": edges.mean() - SLOPE * math.log(P / (1 - P)), "halfway": edges.mean(), "area": edges.mean()}
    return Curves("x", {"method": runs}, HEADER).runs["method"], truth


def one_study(pools, count, draw):
    """Whether each interval of one boundary covers, and whether two equal methods are called different on any."""
    called = False
    for index in draw.integers(POOLS, size=BOUNDARIES):
        runs, truth = pools[index]
        picks, covered = draw.integers(POOL, size=(2, count)), []
        for name in STATISTICS:
            one, other = ([runs[pick].bounds[name] for pick in method] for method in picks)
            found, gap = mean(one), difference(one, other, BOUNDARIES / SHARES[name])
            covered.append(found.low <= truth[name] <= found.high)
            called |= gap.low > 0 or gap.high < 0
    return *covered, called


def main(studies=1000):
    print("spread        runs  covered: estimate, halfway, area; and equal methods called different")
    for name, edges in EDGES.items():
        draw = np.random.default_rng(0)
        pools = [pool(edges(draw), rng) for rng in range(POOLS)]
        for count in (3, 5, 10):
            shares = np.mean([one_study(pools, count, draw) for _ in range(int(studies))], 0)
            print(f"{name:13} {count:4}", *(f"{share:7.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

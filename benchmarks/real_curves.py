"""The search on real models: brackets against measured curves, the snail's wounds, and its claims under many rngs.

NCA_PROPS_ZOO=folder python benchmarks/real_curves.py [RNGS [PROFILE]]
"""

import csv
import os
import sys
from pathlib import Path
from statistics import median

from reference import model
from scipy.stats import binomtest

import nca_props
from nca_props.strategies import conditions

RAYS = ("noise-above", "fire_rate-below", "fire_rate-above")


def contradictions(boundary, curve):
    """Measured levels that clearly fail though they are within `holds_at`, or clearly hold at `fails_at` or beyond."""
    outward = 1 if boundary.limit > boundary.origin else -1
    found = []
    for row in curve:
        level = float(row["level"])
        if row["axis"] == boundary.axis and outward * level >= outward * boundary.origin:
            low, high = binomtest(int(row["survived"]), int(row["trials"])).proportion_ci()
            inside, beyond = (
                outward * level <= outward * boundary.holds_at,
                outward * level >= outward * boundary.fails_at,
            )
            found += [level] * ((inside and high < 0.9) or (beyond and low > 0.9))
    return found


def curves(zoo):
    table = list(csv.DictReader((zoo / "reference" / "curves.csv").read_text().splitlines()))
    return {name: [row for row in table if row["model"] == name] for name in sorted({row["model"] for row in table})}


def wounds(profile):
    nca = nca_props.load(profile=profile)
    found = [nca.boundary(ray) for ray in nca.space.axis("severity").rays]
    for key in ("estimate", "halfway", "area"):
        each = {ray.variant: getattr(ray, key) for ray in found}
        width = median((0.95 if estimate.high is None else estimate.high) - estimate.low for estimate in each.values())
        print(f"{key}: median width {width:.3f};", {name: estimate.value for name, estimate in each.items()})


def main(rngs=20, profile="default"):
    zoo, widths = Path(os.environ["NCA_PROPS_ZOO"]), {"noise": [], "fire_rate": []}
    for name, curve in curves(zoo).items():
        for found in map(model(zoo, name).boundary, RAYS):
            widths[found.axis].append(abs(found.fails_at - found.holds_at))
            ends = f"holds {found.holds_at:g}, fails {found.fails_at:g}"
            print(f"{name:18}{found.name:16}{ends:25} contradicted at {contradictions(found, curve)}", flush=True)
    print("median widths:", {axis: round(median(each), 3) for axis, each in widths.items()})

    wounds(profile)

    failed = []
    for rng in range(int(rngs)):
        nca = nca_props.load(rng=rng)
        for claim in nca.runner.claims():
            nca.begin(claim.name)
            try:
                nca.check(conditions(nca, **claim.region), claim)
            except nca_props.Falsified:
                failed.append((rng, claim.name))
    print(f"claims of snail-regenerate that failed under {rngs} rngs: {failed}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Agreement with survival tables from an independent simulator.

NCA_PROPS_ZOO=folder python benchmarks/reference.py [TRIALS] [cpu|cuda|torch] [EVERY_NTH_ROW]
"""

import csv
import os
import sys
from functools import cache
from pathlib import Path

from scipy.stats import fisher_exact

import nca_props
from nca_props.engine.dense import plain_engine

FALSE_ALARMS = 0.01


def rows(zoo):
    tables = (zoo / "reference" / name for name in ("conditions.csv", "wounds.csv"))
    return [row for table in tables for row in csv.DictReader(table.read_text().splitlines())]


@cache
def model(zoo, name, device="cpu"):
    if device == "torch":
        nca = model.__wrapped__(zoo, name)
        nca.runner.engine = plain_engine(nca.runner.engine.rule)
        return nca
    if name.startswith("snail"):
        return nca_props.load(name, device=device)
    # The tables were scored against these images multiplied by their alpha once more.
    target, card = zoo / "distill" / f"{name.split('-')[0]}.png", {"colour": "premultiplied"}
    return nca_props.load(zoo / "distill" / f"{name}.json", target, card=card, device=device)


def agreement(nca, row, trials):
    """Our tally, and the p-value of Fisher's test that both samples have one survival probability."""
    tally = nca.measure(dict(pair.split("=") for pair in row["settings"].split()), trials=trials)
    theirs = int(row["survived"]), int(row["trials"]) - int(row["survived"])
    return tally, fisher_exact([[tally.survived, trials - tally.survived], theirs]).pvalue


def main(trials=128, device="cpu", every=1):
    zoo = Path(os.environ["NCA_PROPS_ZOO"])
    table, values = rows(zoo)[:: int(every)], []
    for row in table:
        tally, value = agreement(model(zoo, row["model"], device), row, int(trials))
        values.append(value)
        print(
            f"{row['model']:21} {row['settings']:58} "
            f"{tally.survived:3}/{trials} vs {row['survived']:>3}/{row['trials']}"
            f"  error {tally.error or 0:.4f} vs {row['median_error']:7} p = {value:.4f}",
            flush=True,
        )
    limit = FALSE_ALARMS / len(table)
    disagreeing = sum(value < limit for value in values)
    print(f"{disagreeing} of {len(table)} rows disagree at p < {limit:.1e}. The smallest p is {min(values):.4f}.")
    return disagreeing


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))

"""A study as tidy pandas frames, and as sentences."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations, product
from operator import attrgetter
from pathlib import Path

import pandas as pd

from nca_props.records.definitions import differences
from nca_props.records.errors import InputError
from nca_props.records.report import Header, Report
from nca_props.report.tables import ESTIMATES, RAY
from nca_props.studies.curves import STATISTICS, Curves
from nca_props.studies.intervals import SHARES, difference

GAP = ["difference", "difference_low", "difference_high"]
ray_of = attrgetter(*RAY)


def allowed_differences(methods: Mapping[str, Sequence[Header]]) -> list[str]:
    """Runs may differ in their target and their training condition. Anything else changes what survival means."""
    found = set()
    for (method, one), (second, other) in combinations([(m, h) for m, runs in methods.items() for h in runs], 2):
        both = f"{one.source} ({method}) and {other.source} ({second})"
        again = method == second or Path(one.source).resolve() == Path(other.source).resolve()
        if again and one.hashes["checkpoint"] == other.hashes["checkpoint"]:
            raise InputError(f"{both} are the same run. Name each run once.")
        found |= (keys := set(differences(one.definitions, other.definitions)))
        for key in sorted(keys - {"target", "data_hash", *one.vocabulary.axes}):
            values = f"{key} is {one.definitions.get(key)} and {other.definitions.get(key)}"
            raise InputError(f"{both} mean different things by survival: {values}. Test them alike.")
    return sorted(found)


class Study:
    """The boundaries with these `names`, in each method's `reports`. Its files go to `folder`."""

    def __init__(self, reports: Mapping[str, Sequence[Report]], names: Sequence[str], folder: Path = Path()) -> None:
        self.reports, self.folder, self.header = reports, folder, next(iter(reports.values()))[0].header
        self.differing = ", ".join(allowed_differences({m: [r.header for r in runs] for m, runs in reports.items()}))
        has = [(run.header.source, {ray.name for ray in run.boundaries}) for runs in reports.values() for run in runs]
        self.missing = {source: lacking for source, own in has if (lacking := [n for n in names if n not in own])}
        self.curves = {n: Curves(n, reports, self.header) for n in names if any(n in own for _, own in has)}

    @property
    def cautions(self) -> list[str]:
        said = [f"Incomplete: {run} lacks {', '.join(names)}." for run, names in self.missing.items()]
        said += [f"{m} has one run, which shows nothing about a method." for m, r in self.reports.items() if len(r) < 2]
        return said + [f"The runs differ in {self.differing}, which can itself move a boundary."] * bool(self.differing)

    @property
    def findings(self) -> list[tuple[str, str]]:
        """Each is a boundary's name and a sentence."""
        shown = self.differences.query("ahead != ''").groupby(["name", "method", "other", "ahead"], sort=False)
        return [
            (str(name), f"{ahead} is ahead of {one if ahead == other else other} ({', '.join(rows.statistic)}).")
            for (name, one, other, ahead), rows in shown
        ] or [("", "No method is shown to be ahead of another. That does not show them to be equal.")]

    @cached_property
    def methods(self) -> pd.DataFrame:
        """study.csv. `note` counts the runs that leave a number unknown."""
        rows = []
        for curves, method in ((curves, method) for curves in self.curves.values() for method in self.reports):
            numbers = [number for name in STATISTICS for _, number in curves.mean(method, name)]
            about = len(curves.runs[method]), *numbers, curves.ray.name, curves.end, curves.note(method)
            rows.append([method, *ray_of(curves.ray), *about])
        frame = pd.DataFrame(rows, columns=["method", *RAY, "runs", *ESTIMATES, "name", "judged_to", "note"])
        return frame.astype(dict.fromkeys(ESTIMATES, float)).assign(differing=self.differing)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """study-differences.csv: `method` minus `other`. `ahead` is empty unless the runs show which is more robust."""
        rows, several = [], {c: [m for m, runs in c.runs.items() if len(runs) > 1] for c in self.curves.values()}
        pairs = [(curves, *pair) for curves in several for pair in combinations(several[curves], 2)]
        for (curves, one, other), name in product(pairs, STATISTICS):
            gap = difference(curves.bounds(one, name), curves.bounds(other, name), len(pairs) / SHARES[name])
            if name == "area":
                gap = gap._replace(low=max(gap.low, -1), high=min(gap.high, 1))
            ahead = one if gap.low > 0 else other if gap.high < 0 else ""
            numbers = [number for _, number in curves.signed(gap, name)]
            rows.append([one, other, *ray_of(curves.ray), name, ahead, *numbers, curves.ray.name])
        frame = pd.DataFrame(rows, columns=["method", "other", *RAY, "statistic", "ahead", *GAP, "name"])
        return frame.astype(dict.fromkeys(GAP, float)).assign(differing=self.differing)

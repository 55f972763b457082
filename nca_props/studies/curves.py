"""One boundary in every run of a study, over the stretch that all of them could judge."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from nca_props.records.boundary import Boundary, Estimate, Statistic
from nca_props.records.finding import Tally
from nca_props.records.report import Header, Report
from nca_props.report.terms import axis_term, level
from nca_props.search.curve import Numbers, fit
from nca_props.studies.intervals import Bounds, mean

STATISTICS: tuple[Statistic, ...] = get_args(Statistic)


class Run(NamedTuple):
    bounds: Mapping[Statistic, Bounds]
    survival: Numbers  # At each shared level, or NaN.
    state: str  # Why a value is unknown, if one is.


class Curves:
    """By method. A run that cannot vary the axis is left out."""

    def __init__(self, name: str, reports: Mapping[str, Sequence[Report]], header: Header) -> None:
        self._reports, self._probability = reports, header.probability
        rays = {m: [ray for run in reports[m] for ray in run.boundaries if ray.name == name] for m in reports}
        every = [ray for method in rays.values() for ray in method]
        self.ray, measured = every[0], [ray for ray in every if len(ray.judged) > 1]
        self.outward, far = 1 if self.ray.limit >= self.ray.origin else -1, self.ray.distance
        self.origins, self.term = sorted({ray.origin for ray in every}, key=far), axis_term(header, self.ray.axis)
        self.end = min([ray.judged[-1].level for ray in measured] or [self.ray.limit], key=far)
        tried = {at for ray in measured for at, _ in _tallies(ray)}
        self.levels = sorted((at for at in tried if far(at) <= far(self.end)), key=far)
        self.runs = {m: [self._run(ray) for ray in rays[m] if ray.status != "not applicable"] for m in rays}

    def bounds(self, method: str, statistic: Statistic) -> list[Bounds]:
        return [run.bounds[statistic] for run in self.runs[method]]

    def note(self, method: str) -> str:
        states = [run.state for run in self.runs[method]]
        states += ["untested"] * (len(self._reports[method]) - len(states))
        return ", ".join(f"{count} {state}" for state, count in Counter(states).items() if state)

    def mean(self, method: str, statistic: Statistic) -> Estimate:
        """Nothing is known past the shared end, and one run has no interval."""
        found = mean(runs := self.bounds(method, statistic) or [Bounds(0, 0, 0, known=False)])
        least, most = (0, 1) if statistic == "area" else (self.outward * self.origins[0], self.outward * self.end)
        high = found.high if found.high <= most else 1 if statistic == "area" else math.inf
        return self.signed(found._replace(low=max(found.low, least), high=high) if runs[1:] else found, statistic)

    def text(self, method: str, statistic: Statistic) -> str:
        value, low, high = (number for _, number in self.mean(method, statistic))
        several = self.runs[method][1:]
        return self.spelled(statistic, value, low, high) if several else self.spelled(statistic, value)

    def spelled(self, statistic: Statistic, *numbers: float | None) -> str:
        """A value, and its interval if it has one."""
        value, *ends = (level(number, None if statistic == "area" else self.term, 3) for number in numbers)
        if set(ends) <= {"-"}:
            return value
        low, high = ends
        return f"{value} [{low}, {high}]" if value != "-" else f"at most {high}" if low == "-" else f"at least {low}"

    def signed(self, bounds: Bounds, statistic: Statistic) -> Estimate:
        """In the axis's own units. What is unknown or unbounded is None."""
        sign = 1 if statistic == "area" else self.outward
        low, high = (None if math.isinf(end) else sign * end + 0.0 for end in (bounds.low, bounds.high)[::sign])
        return Estimate(value=sign * bounds.value + 0.0 if bounds.known else None, low=low, high=high)

    def _run(self, ray: Boundary) -> Run:
        start, survival = self.outward * ray.origin, np.full(len(self.levels), np.nan)
        unknown, no_area = Bounds(start, start, math.inf, known=False), Bounds(0, 0, math.inf, known=False)
        counts = {at: (0, 0) for at in self.levels if ray.distance(at) >= 0}
        if min(len(ray.judged), len(counts)) < 2:
            # To leave it out would flatter its method. A blocked run is known to fail at the start, and no more.
            state = "blocked" if ray.status == "blocked" else "unjudged"
            claimed = Bounds(start, start, start) if state == "blocked" else unknown
            return Run({"estimate": claimed, "halfway": unknown, "area": no_area}, survival, state)
        for at, tally in _tallies(ray):
            if at in counts:
                counts[at] = counts[at][0] + tally.survived, counts[at][1] + tally.trials
        curve = fit(counts, self._probability, ray.log)
        bounds: dict[Statistic, Bounds] = {}
        survival[-len(counts) :] = curve.survival
        for name, refitted in curve.estimates.items():
            found = (ray.judged_to == self.end and getattr(ray, name)) or refitted
            sign, known = 1 if name == "area" else self.outward, found.value is not None
            low, high = (math.inf if end is None else sign * end for end in (found.low, found.high)[::sign])
            bounds[name] = Bounds(sign * (self.end if found.value is None else found.value), low, high, known)
        state = "" if all(each.known for each in bounds.values()) else "past the range"
        # Means over different ranges cannot be compared.
        if self.origins[1:]:
            bounds["area"] = no_area
        return Run(bounds, survival, state)


def _tallies(ray: Boundary) -> list[tuple[float, Tally]]:
    return [(at.level, at.tally) for at in ray.judged] + [(at.level, at.tally) for at in ray.known_failures]

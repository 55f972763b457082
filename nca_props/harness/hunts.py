"""Guided searches inside the region where each axis holds alone: interactions, and weak spots."""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from hypothesis import strategies as st

from nca_props.harness.bench import Bench
from nca_props.harness.boundaries import conditions_along
from nca_props.harness.grids import measure_map, row
from nca_props.records.axis import Ray, slug
from nca_props.records.condition import Condition
from nca_props.records.finding import Combination, Hunt, Map, Verdict
from nca_props.records.plan import Placement, Plane
from nca_props.search.falsify import Failure, falsify
from nca_props.search.interaction import ALONE_TRIALS, ALPHA, Line, clearly_below, interactions, safe_level
from nca_props.search.lab import Lab
from nca_props.search.sequential import shares
from nca_props.search.sweep import spread
from nca_props.strategies import conditions
from nca_props.tasks.regions import region_text

MAP_LEVELS = 5


@dataclass(eq=False)
class Hunter:
    bench: Bench
    _lines: dict[str, Line] = field(default_factory=dict)

    @property
    def rays(self) -> dict[str, Ray]:
        return {ray.name: ray for ray in self.bench.task.space.rays}

    def partners(self) -> dict[str, list[str]]:
        """For each ray that leads a hunt, the later rays of other axes."""
        rays = [self.rays[name] for name in self.bench.task.combinable() if name in self.rays]
        pairs = {lead.name: [r.name for r in rays[i:] if r.axis != lead.axis] for i, lead in enumerate(rays)}
        return {lead: others for lead, others in pairs.items() if others}

    def line(self, name: str) -> Line:
        """Scouted afresh, since no test may read another's result. A blocked ray has only its start."""
        if name not in self._lines:
            ray = self.rays[name]
            along = conditions_along(self.bench.task.space, ray)
            last = 0 if self.bench.obstacle(along[-1:]) else safe_level(along, self.bench.lab("scout"))
            self._lines[name] = Line(name, ray.axis, tuple(along[: last + 1]))
        return self._lines[name]

    def combine(self, name: str) -> list[Hunt | Map]:
        """What fails together with this ray, and a map of the most telling pair."""
        bench, lead = self.bench, self.line(name)
        hunt = Hunt(
            name=slug("together", name),
            title=f"{self.rays[name].title} with other shifts",
            goal="interaction",
            searched="",
        )
        partners = [line for line in map(self.line, self.partners()[name]) if line.last] if lead.last else []
        if not partners:
            return [hunt.model_copy(update={"note": self._why_not(name)})]
        lab = bench.lab("hunt", name, budget=bench.profile.hunt_budget * self.rays[name].cost)
        examples, rng = bench.profile.hunt_examples, bench.rng_for(name)
        found = interactions(lead, partners, lab, bench.probability, examples, rng, self._alone)
        combinations = [
            self._combination(
                slug("together", *(line.name for line, _ in each.parts)),
                each.failure,
                {
                    self._extent(line.name, level): part
                    for (line, level), part in zip(each.parts, each.alone, strict=True)
                },
                lab,
            )
            for each in found
        ]
        searched = "; ".join(self._extent(line.name, line.last) for line in (lead, *partners))
        note = "The budget ran out." if lab.exhausted else ""
        hunt = hunt.model_copy(update={"searched": searched, "trials": lab.trials, "found": combinations, "note": note})
        pairs = [[line for line, _ in each.parts] for each in found if len(each.parts) == 2]
        return [hunt, *(measure_map(bench, self._plane(*pair)) for pair in pairs[: bench.profile.pair_maps])]

    def weak_spot(self, placement: Placement) -> list[Hunt | Map]:
        """The placement that fails at a level which holds on average."""
        bench, line = self.bench, self.line(placement.ray)
        name = slug("weak_spot", placement.name)
        hunt = Hunt(name=name, title=f"weak spot: {placement.name}", goal="weak spot", searched="")
        if not line.last:
            return [hunt.model_copy(update={"note": self._why_not(placement.ray)})]
        base, extent = line.conditions[-1], self._extent(line.name, line.last)
        strategy = conditions(bench.task, **{key: [value] for key, value in base.items()}, **placement.region)
        lab = bench.lab("weak spot", placement.name, budget=bench.profile.hunt_budget)
        # These trials are cheap beside those of a combination, so there are more.
        examples, rng, bar = 3 * bench.profile.hunt_examples, bench.rng_for(name), clearly_below(bench.probability)
        failure = falsify(strategy, lab, bar, shares(ALPHA), examples, lab.budget / 8, rng, guided=True)
        lab.sample([base] * ALONE_TRIALS)
        found = [self._combination(name, failure, {f"{extent}, placed at random": base}, lab)] if failure else []
        searched = f"{extent}; {region_text(placement.region, bench.task.space)}"
        hunt = hunt.model_copy(update={"searched": searched, "trials": lab.trials, "found": found})
        if not (plane := placement.plane):
            return [hunt]
        at_level = replace(plane, title=f"{plane.title} ({extent})", at=lambda x, y: base | plane.at(x, y))
        return [hunt, measure_map(bench, at_level)]

    def smallest_case(self, explicit: st.SearchStrategy[Condition], verdict: Verdict) -> Hunt:
        """The smallest explicit case that fails, beside the claim's own condition, which draws its cases at random."""
        bench, name = self.bench, slug("smallest", verdict.name)
        lab, budget = bench.lab(name), bench.profile.shrink_budget * bench.unit
        examples = bench.profile.examples
        failure = falsify(explicit, lab, verdict.probability, shares(ALPHA), examples, budget, bench.rng_for(name))
        base = bench.task.space.condition(verdict.counterexample.setting.settings if verdict.counterexample else {})
        lab.sample([base] * ALONE_TRIALS)
        found = [self._combination(name, failure, {"drawn at random": base}, lab)] if failure else []
        title, searched = f"smallest failure to {verdict.statement}", f"{examples} explicit cases"
        return Hunt(name=name, title=title, goal="weak spot", searched=searched, trials=lab.trials, found=found)

    def _alone(self, part: Condition, whole: Condition) -> Condition:
        """A shock also makes a trial longer. A part without one is run as long, or the shock would get its blame."""
        own = self.bench.task.controls(part)
        lacking = [control.condition for control in self.bench.task.controls(whole) if control not in own]
        return reduce(or_, [*lacking, part])

    def _combination(self, name: str, failure: Failure, alone: dict[str, Condition], lab: Lab) -> Combination:
        rows = [row(self.bench, label, condition, lab.outcomes(condition)) for label, condition in alone.items()]
        return Combination(counterexample=self.bench.counterexample(name, failure), alone=rows)

    def _plane(self, across: Line, down: Line) -> Plane:
        x, y = self.rays[across.name], self.rays[down.name]
        xs, ys = (
            tuple(ray.levels[i] for i in spread(line.last + 1, MAP_LEVELS)) for ray, line in ((x, across), (y, down))
        )
        title = f"Survival by {x.title} and {y.title}"
        return Plane(slug("map", x.name, y.name), title, x.title, y.title, xs, ys, lambda a, b: {**x.at(a), **y.at(b)})

    def _extent(self, name: str, level: int) -> str:
        return f"{self.rays[name].title} to {self.rays[name].levels[level]:g}"

    def _why_not(self, name: str) -> str:
        obstacle = self.bench.obstacle(conditions_along(self.bench.task.space, self.rays[name])[-1:])
        return obstacle.note if obstacle else "Not searched: there is no room inside what holds alone."

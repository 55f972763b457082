"""Guided searches inside the region where each axis holds alone: interactions, and weak spots."""

from dataclasses import dataclass, field, replace

from hypothesis import strategies as st

from nca_props.harness.boundaries import conditions_along, with_controls_of
from nca_props.harness.context import SearchContext
from nca_props.harness.grids import measure_map, row
from nca_props.records.axis import Ray, slug
from nca_props.records.condition import Condition
from nca_props.records.finding import Combination, Hunt, Map
from nca_props.records.plan import MapGrid, Placement
from nca_props.records.verdict import Verdict
from nca_props.search.falsify import Failure, falsify
from nca_props.search.interaction import ALONE_TRIALS, ALPHA, Line, clearly_below, interactions, safe_level
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import shares
from nca_props.search.sweep import spread
from nca_props.strategies import conditions
from nca_props.tasks.regions import region_text

MAP_LEVELS = 5


@dataclass(eq=False)
class GuidedSearches:
    context: SearchContext
    _lines: dict[str, Line] = field(default_factory=dict)

    @property
    def rays(self) -> dict[str, Ray]:
        return {ray.name: ray for ray in self.context.runner.space.rays}

    def partners(self) -> dict[str, list[str]]:
        """For each ray that leads a hunt, the later rays of other axes."""
        rays = [self.rays[name] for name in self.context.runner.combinable() if name in self.rays]
        pairs = {lead.name: [r.name for r in rays[i:] if r.axis != lead.axis] for i, lead in enumerate(rays)}
        return {lead: others for lead, others in pairs.items() if others}

    def line(self, name: str) -> Line:
        """Scouted afresh, since no test may read another's result. A blocked ray has only its start."""
        if name not in self._lines:
            ray = self.rays[name]
            along = conditions_along(self.context.runner.space, ray)
            last = 0 if self.context.obstacle(along[-1:]) else safe_level(along, self.context.sampler("scout"))
            self._lines[name] = Line(name, ray.axis, tuple(along[: last + 1]))
        return self._lines[name]

    def combine(self, name: str) -> list[Hunt | Map]:
        """What fails together with this ray, and a map of the most telling pair."""
        context, lead = self.context, self.line(name)
        hunt = Hunt(
            name=slug("together", name),
            title=f"{self.rays[name].title} with other shifts",
            goal="interaction",
            searched="",
        )
        partners = [line for line in map(self.line, self.partners()[name]) if line.last] if lead.last else []
        if not partners:
            return [hunt.model_copy(update={"note": self._why_not(name)})]
        sampler = context.sampler("hunt", name, budget=context.profile.hunt_budget * self.rays[name].cost)
        examples, rng = context.profile.hunt_examples, context.rng_for(name)
        found = interactions(lead, partners, sampler, context.probability, examples, rng, self._alone)
        combinations = [
            self._combination(
                slug("together", *(line.name for line, _ in each.parts)),
                each.failure,
                {
                    self._extent(line.name, level): part
                    for (line, level), part in zip(each.parts, each.alone, strict=True)
                },
                sampler,
            )
            for each in found
        ]
        searched = "; ".join(self._extent(line.name, line.last) for line in (lead, *partners))
        note = "The budget ran out." if sampler.exhausted else ""
        hunt = hunt.model_copy(
            update={"searched": searched, "trials": sampler.trials, "found": combinations, "note": note}
        )
        pairs = [[line for line, _ in each.parts] for each in found if len(each.parts) == 2]
        return [hunt, *(measure_map(context, self._plane(*pair)) for pair in pairs[: context.profile.pair_maps])]

    def weak_spot(self, placement: Placement) -> list[Hunt | Map]:
        """The placement that fails at a level which holds on average."""
        context, line = self.context, self.line(placement.ray)
        name = slug("weak_spot", placement.name)
        hunt = Hunt(name=name, title=f"weak spot: {placement.name}", goal="weak spot", searched="")
        if not line.last:
            return [hunt.model_copy(update={"note": self._why_not(placement.ray)})]
        base, extent = line.conditions[-1], self._extent(line.name, line.last)
        strategy = conditions(context.runner, **{key: [value] for key, value in base.items()}, **placement.region)
        sampler = context.sampler("weak spot", placement.name, budget=context.profile.hunt_budget)
        # These trials are cheap beside those of a combination, so there are more.
        examples, rng, bar = (
            3 * context.profile.hunt_examples,
            context.rng_for(name),
            clearly_below(context.probability),
        )
        failure = falsify(strategy, sampler, bar, shares(ALPHA), examples, sampler.budget / 8, rng, guided=True)
        sampler.sample([base] * ALONE_TRIALS)
        found = [self._combination(name, failure, {f"{extent}, placed at random": base}, sampler)] if failure else []
        searched = f"{extent}; {region_text(placement.region, context.runner.space)}"
        hunt = hunt.model_copy(update={"searched": searched, "trials": sampler.trials, "found": found})
        if not (plane := placement.plane):
            return [hunt]
        at_level = replace(plane, title=f"{plane.title} ({extent})", at=lambda x, y: base | plane.at(x, y))
        return [hunt, measure_map(context, at_level)]

    def smallest_case(self, explicit: st.SearchStrategy[Condition], verdict: Verdict) -> Hunt:
        """The smallest explicit case that fails, beside the claim's own condition, which draws its cases at random."""
        context, name = self.context, slug("smallest", verdict.name)
        sampler, budget = context.sampler(name), context.profile.shrink_budget * context.unit
        examples = context.profile.examples
        failure = falsify(
            explicit, sampler, verdict.probability, shares(ALPHA), examples, budget, context.rng_for(name)
        )
        base = context.runner.space.condition(verdict.counterexample.setting.settings if verdict.counterexample else {})
        sampler.sample([base] * ALONE_TRIALS)
        found = [self._combination(name, failure, {"drawn at random": base}, sampler)] if failure else []
        title, searched = f"smallest failure to {verdict.statement}", f"{examples} explicit cases"
        return Hunt(name=name, title=title, goal="weak spot", searched=searched, trials=sampler.trials, found=found)

    def _alone(self, part: Condition, whole: Condition) -> Condition:
        return with_controls_of(self.context, whole, part)

    def _combination(self, name: str, failure: Failure, alone: dict[str, Condition], sampler: Sampler) -> Combination:
        rows = [row(self.context, label, condition, sampler.outcomes(condition)) for label, condition in alone.items()]
        return Combination(counterexample=self.context.counterexample(name, failure), alone=rows)

    def _plane(self, across: Line, down: Line) -> MapGrid:
        x, y = self.rays[across.name], self.rays[down.name]
        xs, ys = (
            tuple(ray.levels[i] for i in spread(line.last + 1, MAP_LEVELS)) for ray, line in ((x, across), (y, down))
        )
        title = f"Survival by {x.title} and {y.title}"
        return MapGrid(
            slug("map", x.name, y.name), title, x.title, y.title, xs, ys, lambda a, b: {**x.at(a), **y.at(b)}
        )

    def _extent(self, name: str, level: int) -> str:
        return f"{self.rays[name].title} to {self.rays[name].levels[level]:g}"

    def _why_not(self, name: str) -> str:
        obstacle = self.context.obstacle(conditions_along(self.context.runner.space, self.rays[name])[-1:])
        return obstacle.note if obstacle else "Not searched: there is no room inside what holds alone."

"""Guided searches inside the region where each axis holds alone: interactions, and weak spots."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from hypothesis import strategies as st

from nca_props.harness.boundaries import conditions_along, with_controls_of
from nca_props.harness.context import SearchContext
from nca_props.harness.counterexamples import counterexample
from nca_props.harness.grids import measure_map, row
from nca_props.records.axis import Ray, slug
from nca_props.records.condition import Condition
from nca_props.records.finding import Combination, Hunt, Map
from nca_props.records.plan import MapGrid, Placement
from nca_props.records.verdict import Verdict
from nca_props.report.terms import percent
from nca_props.runner.regions import region_text
from nca_props.search.falsify import Failure, falsify
from nca_props.search.interaction import (
    ALONE_TRIALS,
    ALPHA,
    Interaction,
    SafeRange,
    clearly_below,
    interactions,
    safe_level,
)
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import shares
from nca_props.search.sweep import spread
from nca_props.strategies import conditions

MAP_LEVELS = 4


@dataclass(eq=False)
class GuidedSearches:
    context: SearchContext
    _ranges: dict[str, SafeRange] = field(default_factory=dict)

    @property
    def rays(self) -> dict[str, Ray]:
        return {ray.name: ray for ray in self.context.runner.space.rays}

    def partners(self) -> dict[str, list[str]]:
        """For each ray that is combined, the later rays of other axes."""
        rays = [self.rays[name] for name in self.context.runner.combinable() if name in self.rays]
        pairs = {first.name: [r.name for r in rays[i:] if r.axis != first.axis] for i, first in enumerate(rays)}
        return {first: others for first, others in pairs.items() if others}

    def safe_range(self, name: str) -> SafeRange:
        """Found afresh, since no test may read another's result. A blocked ray has only its start."""
        if name not in self._ranges:
            ray = self.rays[name]
            along = conditions_along(self.context.runner.space, ray)
            last = 0 if self.context.obstacle(along[-1:]) else safe_level(along, self.context.sampler("scout"))
            self._ranges[name] = SafeRange(name, ray.axis, tuple(along[: last + 1]))
        return self._ranges[name]

    def combine(self, name: str) -> list[Hunt | Map]:
        """What fails together with this ray, and a map of the most telling pair."""
        context, first = self.context, self.safe_range(name)
        title = f"{self.rays[name].title} with other shifts"
        hunt = Hunt(name=slug("together", name), title=title, goal="interaction", searched="")
        partners = [safe for safe in map(self.safe_range, self.partners()[name]) if safe.last] if first.last else []
        if not partners:
            return [hunt.model_copy(update={"note": self._why_not(name)})]
        sampler = context.sampler("hunt", name, budget=context.profile.hunt_budget * self.rays[name].cost)
        examples, rng = context.profile.hunt_examples, context.rng_for(name)
        found = interactions(
            first, partners, sampler, context.probability, examples, rng, partial(with_controls_of, context)
        )
        combinations = [self._interaction(each, sampler) for each in found]
        searched = "; ".join(self._extent(safe.name, safe.last) for safe in (first, *partners))
        note = "The budget ran out." if sampler.exhausted else ""
        hunt = hunt.model_copy(
            update={"searched": searched, "trials": sampler.trials, "found": combinations, "note": note}
        )
        pairs = [[safe for safe, _ in each.parts] for each in found if len(each.parts) == 2]
        return [hunt, *(measure_map(context, self._pair_grid(*pair)) for pair in pairs[: context.profile.pair_maps])]

    def weak_spot(self, placement: Placement) -> list[Hunt | Map]:
        """The placement that fails at a level which holds on average."""
        context, safe = self.context, self.safe_range(placement.ray)
        name = slug("weak_spot", placement.name)
        hunt = Hunt(name=name, title=f"weak spot: {placement.name}", goal="weak spot", searched="")
        if not safe.last:
            return [hunt.model_copy(update={"note": self._why_not(placement.ray)})]
        # The guess reaches past what a bracket certifies, and here no shrinking will bring the level back inside.
        level = safe.last - safe.last // 8
        base, extent = safe.conditions[level], self._extent(safe.name, level)
        strategy = conditions(context.runner, **{key: [value] for key, value in base.items()}, **placement.region)
        sampler = context.sampler("weak spot", placement.name, budget=context.profile.hunt_budget)
        # These trials are cheap beside those of a combination, so there are more.
        examples, rng = 3 * context.profile.hunt_examples, context.rng_for(name)
        bar = clearly_below(context.probability)
        failure = falsify(strategy, sampler, bar, shares(ALPHA), examples, sampler.budget / 8, rng, guided=True)
        sampler.sample([base] * (ALONE_TRIALS if failure else 0))
        alone = {f"{extent}, placed at random": base}
        found = [self._combination(name, failure, alone, sampler, {safe.name: level})] if failure else []
        searched = f"{extent}; {region_text(placement.region, context.runner.space)}"
        hunt = hunt.model_copy(update={"searched": searched, "trials": sampler.trials, "found": found})
        if not (grid := placement.plane):
            return [hunt]
        at_level = replace(grid, title=f"{grid.title} ({extent})", at=lambda x, y: base | grid.at(x, y))
        return [hunt, measure_map(context, at_level)]

    def smallest_case(self, explicit: st.SearchStrategy[Condition], verdict: Verdict) -> Hunt:
        """The smallest explicit case that fails, beside the claim's own condition, which draws its cases at random."""
        context, name = self.context, slug("smallest", verdict.name)
        sampler, budget = context.sampler(name), context.shrink_budget
        examples = context.profile.examples
        failure = falsify(
            explicit, sampler, verdict.probability, shares(ALPHA), examples, budget, context.rng_for(name)
        )
        base = context.runner.space.condition(verdict.counterexample.setting.settings if verdict.counterexample else {})
        sampler.sample([base] * ALONE_TRIALS)
        found = [self._combination(name, failure, {"drawn at random": base}, sampler, {})] if failure else []
        title, searched = f"smallest failure to {verdict.statement}", f"{examples} explicit cases"
        return Hunt(name=name, title=title, goal="weak spot", searched=searched, trials=sampler.trials, found=found)

    def _interaction(self, found: Interaction, sampler: Sampler) -> Combination:
        parts = {safe.name: level for safe, level in found.parts}
        alone = {self._extent(*part): each for part, each in zip(parts.items(), found.alone, strict=True)}
        return self._combination(slug("together", *parts), found.failure, alone, sampler, parts)

    def _combination(
        self, name: str, failure: Failure, alone: Mapping[str, Condition], sampler: Sampler, parts: Mapping[str, int]
    ) -> Combination:
        return Combination(
            counterexample=counterexample(self.context, name, failure),
            alone=[row(self.context, label, each, sampler.outcomes(each)) for label, each in alone.items()],
            parts={ray: self.rays[ray].levels[level] for ray, level in parts.items()},
        )

    def _pair_grid(self, across: SafeRange, down: SafeRange) -> MapGrid:
        x, y = self.rays[across.name], self.rays[down.name]
        xs, ys = (
            tuple(ray.levels[i] for i in spread(safe.last + 1, MAP_LEVELS)) for ray, safe in ((x, across), (y, down))
        )
        title = f"Survival by {x.title} and {y.title}"
        return MapGrid(
            slug("map", x.name, y.name), title, x.title, y.title, xs, ys, lambda a, b: {**x.at(a), **y.at(b)}
        )

    def _extent(self, name: str, level: int) -> str:
        ray, value = self.rays[name], self.rays[name].levels[level]
        return f"{ray.title} to {percent(value) if ray.axis == 'severity' else f'{value:g}'}"

    def _why_not(self, name: str) -> str:
        obstacle = self.context.obstacle(conditions_along(self.context.runner.space, self.rays[name])[-1:])
        return obstacle.note if obstacle else "Not searched: there is no room inside what holds alone."

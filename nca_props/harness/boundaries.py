"""Locating the boundary of one ray."""

from collections.abc import Sequence
from typing import Any

from nca_props.harness.context import SearchContext
from nca_props.records.axis import Ray, coordinates
from nca_props.records.boundary import Boundary, BoundaryStatus, Point
from nca_props.records.condition import Case, Condition
from nca_props.records.space import Space
from nca_props.search.bracket import Bracket, bracket
from nca_props.search.sampler import Sampler
from nca_props.search.sweep import COARSE, spread
from nca_props.search.tally import tally


def conditions_along(space: Space, ray: Ray) -> list[Condition]:
    return [space.condition(ray.at(level)) for level in ray.levels]


def locate(context: SearchContext, ray: Ray) -> Boundary:
    profile, levels = context.profile, ray.levels
    conditions = conditions_along(context.runner.space, ray)
    if obstacle := context.obstacle(conditions[-1:]):
        return _boundary(ray, status=obstacle.status, note=obstacle.note)

    # All rays draw the same rngs, so that their trials share growth. Within one ray, each trial has its own.
    sampler = context.sampler("boundary", budget=profile.bracket_budget * ray.cost)
    if not (ray.main or profile.bracket_all):
        swept = spread(len(levels), COARSE)
        sampler.sample([conditions[level] for level in swept for _ in range(profile.sweep_trials)])
        good = [all(outcome.holds for outcome in sampler.outcomes(conditions[level])) for level in swept]
        first_bad = good.index(False) if False in good else len(good)
        curve = _curve(context, ray, conditions, sampler, swept[max(first_bad - 1, 0) : first_bad + 1])
        note = "Only swept: the thorough profile brackets it."
        return _boundary(ray, status="swept", trials=sampler.trials, curve=curve, note=note)

    rng = context.rng_for("boundary", ray.name)
    found = bracket(conditions, sampler, context.probability, profile.sweep_trials, profile.bracket_attempts, rng)
    status = _status(found)
    ends = [level for level in (found.holds, found.fails) if level is not None]
    return _boundary(
        ray,
        status=status,
        holds_at=None if found.holds is None else levels[found.holds],
        fails_at=None if found.fails is None else levels[found.fails],
        trials=sampler.trials,
        curve=_curve(context, ray, conditions, sampler, ends),
        dips=[(levels[first], levels[last]) for first, last in found.sweep.dips],
        islands=[(levels[first], levels[last]) for first, last in found.sweep.islands],
        region=_region(context.runner.space, ray, conditions[found.holds]) if found.holds and ray.pinned else None,
        note="The budget ran out." if status == "undecided" and sampler.exhausted else "",
        counterexample=found.failure and context.counterexample(f"boundary-{ray.name}", found.failure),
    )


def _status(found: Bracket) -> BoundaryStatus:
    if found.fails is not None:
        return "fails at once" if found.fails == 0 else "undecided" if found.holds is None else "bracketed"
    return "no failure" if found.holds == found.sweep.judged else "undecided"


def _boundary(ray: Ray, **found: Any) -> Boundary:
    shared = {key: getattr(ray, key) for key in ("name", "axis", "side", "variant", "title", "capability", "log")}
    found["note"] = " ".join(filter(None, [found["note"], ray.note]))
    return Boundary(**shared, origin=ray.levels[0], limit=ray.levels[-1], trained=ray.trained, **found)


def _curve(
    context: SearchContext, ray: Ray, conditions: Sequence[Condition], sampler: Sampler, pictured: Sequence[int]
) -> list[Point]:
    points = []
    for index, (level, condition) in enumerate(zip(ray.levels, conditions, strict=True)):
        if trials := sorted(sampler.samples.get(condition, ()), key=lambda trial: trial[1].error):
            median = Case(condition, trials[len(trials) // 2][0])
            setting, summary = context.runner.space.setting(condition), tally(sampler.outcomes(condition))
            picture = context.runner.still(median) if index in pictured else None
            points.append(Point(level=level, setting=setting, tally=summary, picture=picture))
    return points


def _region(space: Space, ray: Ray, far: Condition) -> dict[str, Any]:
    """The box from the ray's start to `far`, as a card's claim."""
    start = space.values({key: space.axis(key).parse(value) for key, value in ray.at(ray.levels[0]).items()})
    region: dict[str, Any] = {}
    for key, value in far.items():
        axis = space.axis(key)
        if not axis.ordered or start[key] in (value, None):
            region[key] = value if isinstance(value, int | float) else axis.domain.show(value)
        elif isinstance(value, tuple):
            pairs = list(zip(coordinates(start[key]), value, strict=True))
            region[key] = [axis.domain.show(tuple(map(end, pairs))) for end in (min, max)]
        else:
            region[key] = sorted((start[key], value))
    return region

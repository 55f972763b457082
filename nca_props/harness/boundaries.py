"""Locating the boundary of one ray."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from operator import or_
from typing import Any

from nca_props.harness.context import SearchContext
from nca_props.harness.counterexamples import counterexample
from nca_props.records.axis import Ray, coordinates
from nca_props.records.boundary import AtThreshold, Boundary, BoundaryStatus, Point
from nca_props.records.condition import Case, Condition
from nca_props.records.errors import InputError
from nca_props.records.profile import THOROUGH
from nca_props.records.space import Space
from nca_props.search.agreement import capped
from nca_props.search.bracket import Bracket, bracket, swept_only
from nca_props.search.curve import Curve
from nca_props.search.narrow import RayTrials
from nca_props.search.tally import tally

THRESHOLD_FACTORS = (0.5, 0.7, 1, 1.4, 2)


def conditions_along(space: Space, ray: Ray) -> list[Condition]:
    return [space.condition(ray.at(level)) for level in ray.levels]


def with_controls_of(context: SearchContext, whole: Condition, part: Condition) -> Condition:
    """A shock also makes a trial longer. A part without one is run as long, so that only the shock differs."""
    own = context.runner.plan.controls(part)
    lacking = [control.condition for control in context.runner.plan.controls(whole) if control not in own]
    return reduce(or_, [*lacking, part])


def locate(context: SearchContext, ray: Ray, width: float | None = None) -> Boundary:
    """`width`, in the axis's units, is how narrow the intervals of `estimate` and `halfway` should become."""
    if width is not None and not (isinstance(width, int | float) and 0 < width < math.inf):
        raise InputError(f"width = {width!r} is not a number above 0. Give it in the units of {ray.axis}.")
    profile, levels = context.profile, ray.levels
    conditions = conditions_along(context.runner.space, ray)
    if obstacle := context.obstacle(conditions[-1:]):
        return _boundary(ray, [obstacle.note], status=obstacle.status)
    conditions[0] = with_controls_of(context, conditions[-1], conditions[0])

    # All rays draw the same rngs, so that their trials share growth. Within one ray, each trial has its own.
    budget = (THOROUGH if width else profile).bracket_budget * ray.cost
    trials = RayTrials(levels, conditions, context.sampler("boundary", budget=budget), context.probability, ray.log)
    certified = ray.main or profile.bracket_all or width is not None
    found = (bracket if certified else swept_only)(trials, profile)
    judged = max(found.sweep.judged, 0)
    if width:
        trials.narrow(judged, width / abs(levels[-1] - levels[0]), math.ceil(budget))
    curve, status = trials.fit(judged), _status(found) if certified else "swept"
    repeated = _repeated_to(trials)
    deaths = sum(not outcome.survived for each in conditions for outcome in trials.sampler.outcomes(each))
    notes = [
        "" if certified else "Only swept: the thorough profile brackets it.",
        "The budget ran out." if status == "undecided" and trials.sampler.exhausted else "",
        f"{deaths:,} of its trials failed, but no level was shown to." if status == "no failure" and deaths else "",
        _still_wider(trials, curve, width) if width else "",
        "It holds by construction: every trial repeats a training trial." if 0 < judged <= repeated else "",
    ]
    edge = (found.holds, found.fails) if certified else _around(curve, trials.tried)
    boundary = _boundary(
        ray,
        notes,
        status=status,
        holds_at=None if found.holds is None else levels[found.holds],
        fails_at=None if found.fails is None else levels[found.fails],
        **(curve.estimates if judged else {}),
        judged_to=levels[judged],
        thresholds=_by_threshold(trials, judged, context.runner.threshold),
        repeated_to=levels[repeated] if repeated else None,
        trials=trials.sampler.trials,
        curve=_points(context, trials, curve, edge),
        dips=[(levels[first], levels[last]) for first, last in found.sweep.dips],
        islands=[(levels[first], levels[last]) for first, last in found.sweep.islands],
        region=_region(context.runner.space, ray, conditions[found.holds]) if found.holds and ray.pinned else None,
        counterexample=found.failure and counterexample(context, f"boundary-{ray.name}", found.failure),
    )
    return capped(boundary, [], context.probability)


def _status(found: Bracket) -> BoundaryStatus:
    if found.fails is not None:
        return "fails at once" if found.fails == 0 else "undecided" if found.holds is None else "bracketed"
    return "no failure" if found.holds == found.sweep.judged else "undecided"


def _boundary(ray: Ray, notes: Sequence[str], **found: Any) -> Boundary:
    shared = {key: getattr(ray, key) for key in ("name", "axis", "side", "variant", "title", "capability", "log")}
    note = " ".join(filter(None, [*notes, ray.note]))
    return Boundary(**shared, origin=ray.levels[0], limit=ray.levels[-1], trained=ray.trained, note=note, **found)


def _points(context: SearchContext, ray: RayTrials, curve: Curve, pictured: Sequence[int | None]) -> list[Point]:
    points = []
    for index in ray.tried:
        condition = ray.conditions[index]
        trials = sorted(ray.sampler.samples[condition], key=lambda trial: trial[1].error)
        least = [outcome.least_threshold for _, outcome in trials]
        point = Point(
            level=ray.levels[index],
            setting=context.runner.space.setting(condition),
            tally=tally([outcome for _, outcome in trials]),
            picture=context.runner.still(Case(condition, trials[len(trials) // 2][0])) if index in pictured else None,
            fitted=round(curve.survival[index], 3) if index < len(curve.survival) else None,
            least_thresholds=[] if any(map(math.isnan, least)) else [float(f"{each:.3g}") for each in least],
        )
        points.append(point)
    return points


def _by_threshold(ray: RayTrials, judged: int, threshold: float) -> list[AtThreshold]:
    outcomes = (outcome for condition in ray.conditions for outcome in ray.sampler.outcomes(condition))
    if not (judged and threshold) or any(math.isnan(outcome.least_threshold) for outcome in outcomes):
        return []

    def at(other: float) -> AtThreshold:
        return AtThreshold(threshold=other, **ray.fit(judged, lambda o: o.least_threshold <= other).estimates)

    return [at(float(f"{threshold * factor:.12g}")) for factor in THRESHOLD_FACTORS]


def _repeated_to(ray: RayTrials) -> int:
    def repeats(index: int) -> bool:
        return not index or all(o.repeated and o.holds for o in ray.sampler.outcomes(ray.conditions[index]))

    return max(takewhile(repeats, ray.tried), default=0)


def _around(curve: Curve, tried: Sequence[int]) -> tuple[int | None, int | None]:
    """The last level that nearly always survives, and the first that nearly never does."""
    fitted = {index: curve.survival[index] for index in tried if index < len(curve.survival)}
    good = max(takewhile(lambda index: fitted[index] > 0.9, fitted), default=None)
    return good, next((index for index in fitted if fitted[index] < 0.2), None)


def _still_wider(ray: RayTrials, curve: Curve, width: float) -> str:
    if max(curve.claimed.width, curve.halfway.width) <= width:
        return ""
    reason = "the budget ran out" if ray.sampler.exhausted else "the axis has no finer levels"
    return f"An interval is still wider than {width:g}: {reason}."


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

"""Making a report's findings agree. No test can read another's result, so this runs once they are all in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import bdtr

from nca_props.records.boundary import Boundary, KnownFailure, Point
from nca_props.records.finding import Combination, Hunt, Setting, Tally
from nca_props.records.report import Report
from nca_props.search.curve import fit

ALPHA = 2e-4
"""The error rate at which a count that no sequential test has confirmed shows a failure. A report has hundreds."""


def reconciled(report: Report) -> Report:
    """Every confirmed failure caps the rays that it lies on, and combinations claim no more than the rays do."""
    failures = list(_failures(report))

    def known_on(ray: Boundary) -> list[KnownFailure]:
        placed = ((_level_on(ray, setting.settings), name, tally) for setting, name, tally in failures)
        return [
            KnownFailure(level=at, counterexample=name, tally=count) for at, name, count in placed if at is not None
        ]

    rays = [capped(ray, known_on(ray), report.header.probability) for ray in report.boundaries]
    hunts = [_within(hunt, {ray.name: ray for ray in rays}) for hunt in report.hunts]
    return report.model_copy(update={"boundaries": rays, "hunts": hunts})


def capped(ray: Boundary, known: Sequence[KnownFailure], probability: float) -> Boundary:
    """The ray with these failures marked, and nothing certified past the first, or past a dip in its own curve."""
    held = -1.0 if ray.holds_at is None else ray.distance(ray.holds_at)
    dips = [p.level for p in ray.curve if ray.distance(p.level) < held and _clearly_fails(p.tally, probability)]
    failing = sorted([*dips, *(failure.level for failure in known)], key=ray.distance)
    if not failing:
        return ray
    first = min(failing if ray.fails_at is None else [*failing, ray.fails_at], key=ray.distance)
    # Rows of the matrix are meant to fail far out, so only one that ends the ray is worth a mark.
    marked = [failure for failure in known if failure.counterexample or failure.level == first]
    found: dict[str, Any] = {"known_failures": sorted(marked, key=lambda failure: ray.distance(failure.level))}
    found |= _estimates(ray, known, probability)
    if ray.status == "swept":
        return ray.model_copy(update=found)
    found["fails_at"] = first
    if inside := [level for level in failing if ray.distance(level) <= held]:
        found |= _before(ray, first, probability)
        if again := [p.level for p in ray.curve if ray.distance(inside[-1]) < ray.distance(p.level) <= held]:
            found |= {"dips": [(first, inside[-1]), *ray.dips], "islands": [(again[0], again[-1]), *ray.islands]}
    holds = found.get("holds_at", ray.holds_at) is not None
    found["status"] = "fails at once" if first == ray.origin else "bracketed" if holds else "undecided"
    return ray.model_copy(update=found)


def _failures(report: Report) -> Iterator[tuple[Setting, str, Tally]]:
    """A user's own predicate is not about survival, and what fails a stricter claim may not fail here."""
    probability = report.header.probability
    found = [verdict.counterexample for verdict in report.verdicts if verdict.failed and not verdict.predicate]
    found += [combination.counterexample for hunt in report.hunts for combination in hunt.found]
    for each in found:
        if each and each.confirmation.interval[1] < probability:
            yield each.setting, each.name, each.confirmation
    for row in report.matrix:
        if row.status == "measured" and _clearly_fails(row.tally, probability):
            yield row.setting, "", row.tally


def _clearly_fails(tally: Tally, probability: float) -> bool:
    return bool(tally.trials and bdtr(tally.survived, tally.trials, probability) < ALPHA)


def _level_on(ray: Boundary, settings: dict[str, str]) -> float | None:
    """Where on the ray a condition lies, if it does. A report has no axes, only the settings of the levels tried."""
    if tried := [point.level for point in ray.curve if point.setting.settings == settings]:
        return tried[0]
    points = [point for point in ray.curve if point.setting.settings.keys() == settings.keys()]
    if len(points) < 2 or (axis := ray.axis) not in settings:
        return None
    near, far = points[0], points[-1]
    try:
        start, end, given = map(_numbers, (near.setting.settings[axis], far.setting.settings[axis], settings[axis]))
        # The axis's own value moves along a straight line.
        share = np.dot(given - start, end - start) / np.dot(end - start, end - start)
    except ValueError:  # It is a word, or a list.
        return None
    level = round(float(near.level + share * (far.level - near.level)), 10)
    nearest = min(points, key=lambda point: abs(point.level - level)).setting.settings
    on_line = np.allclose(start + share * (end - start), given) and nearest | {axis: settings[axis]} == settings
    return level if on_line and 0 < ray.distance(level) <= ray.distance(ray.limit) else None


def _numbers(text: str) -> np.ndarray:
    return np.array(re.split("[,x]", text), float)


def _before(ray: Boundary, failure: float, probability: float) -> dict[str, Any]:
    """What is left to hold. The curve does not only fall, so a level past the start now needs trials of its own."""
    nearer = [point for point in ray.curve if ray.distance(point.level) < ray.distance(failure)]
    shown = [point for point in nearer[1:] if point.tally.interval[0] >= probability]
    if not shown:
        start_holds = nearer and nearer[0].tally.survived >= probability * nearer[0].tally.trials
        return {"holds_at": ray.origin if start_holds else None, "region": None}
    old = next(point for point in ray.curve if point.level == ray.holds_at)
    return {"holds_at": shown[-1].level, "region": ray.region and _shortened(ray.region, ray.axis, old, shown[-1])}


def _shortened(region: Mapping[str, Any], axis: str, old: Point, new: Point) -> dict[str, Any] | None:
    level = int(new.level) if new.level.is_integer() else new.level
    moved = {old.level: level, old.setting.settings.get(axis): new.setting.settings.get(axis)}
    if not (isinstance(ends := region.get(axis), list) and moved.keys() & ends):
        return None
    return {**region, axis: [moved.get(end, end) for end in ends]}


def _estimates(ray: Boundary, known: Sequence[KnownFailure], probability: float) -> dict[str, Any]:
    """Fitted again, if a failure lies where the ray's own trials suggested that it holds."""
    if not ray.estimate:
        return {}
    crossing = ray.distance(ray.judged[-1].level if ray.estimate.value is None else ray.estimate.value)
    counts = {point.level: (point.tally.survived, point.tally.trials) for point in ray.judged}
    if all(ray.distance(failure.level) > crossing for failure in known):
        return {}
    for failure in (each for each in known if ray.distance(each.level) <= ray.distance(ray.judged[-1].level)):
        survived, trials = counts.get(failure.level, (0, 0))
        counts[failure.level] = survived + failure.tally.survived, trials + failure.tally.trials
    levels = sorted(counts, key=ray.distance)
    curve = fit({level: counts[level] for level in levels}, probability, ray.log)
    fitted = dict(zip(levels, curve.survival.round(3).tolist(), strict=True))
    points = [point.model_copy(update={"fitted": fitted.get(point.level)}) for point in ray.curve]
    # The other tests kept no thresholds, so the curves under other thresholds would step over the failure.
    return dict([*curve.estimates.items(), ("curve", points), ("thresholds", [])])


def _within(hunt: Hunt, rays: Mapping[str, Boundary]) -> Hunt:
    """A failure is no interaction and no weak spot if a part of it fails alone."""

    def parts(each: Combination) -> list[tuple[Boundary, float]]:
        return [(rays[name], rays[name].distance(level)) for name, level in each.parts.items() if name in rays]

    def fails_alone(ray: Boundary, distance: float) -> bool:
        return ray.fails_at is not None and distance >= ray.distance(ray.fails_at)

    def uncertified(each: Combination) -> list[str]:
        return [ray.name for ray, far in parts(each) if ray.holds_at is None or far > ray.distance(ray.holds_at)]

    real = (each for each in hunt.found if not any(fails_alone(*part) for part in parts(each)))
    kept = [each.model_copy(update={"uncertified": uncertified(each)}) for each in real]
    note = "A failure was left out, as a part of it fails alone." if len(kept) < len(hunt.found) else ""
    return hunt.model_copy(update={"found": kept, "note": f"{hunt.note} {note}".strip()})

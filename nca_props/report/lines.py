"""Rays joined into number lines, and what is known of each stretch of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from nca_props.records.axis import slug
from nca_props.records.boundary import Boundary
from nca_props.report.wording import level

Knowledge = Literal["holds", "undecided", "fails", "sampled", "clipped", "unsearched"]


class Stretch(NamedTuple):
    kind: Knowledge
    near: float
    far: float


@dataclass(frozen=True)
class Line:
    """One ray, or the two that leave the same training value in opposite directions, the lower first."""

    rays: tuple[Boundary, ...]

    @property
    def name(self) -> str:
        first = self.rays[0]
        return first.name if len(self.rays) == 1 else slug(first.axis, first.variant)

    @property
    def axis(self) -> str:
        return self.rays[0].axis

    @property
    def title(self) -> str:
        first = self.rays[0]
        both_ways = ", ".join(filter(None, [first.axis.replace("_", " "), first.variant]))
        return first.title if len(self.rays) == 1 else both_ways

    @property
    def ends(self) -> tuple[float, float]:
        levels = [end for ray in self.rays for end in (ray.origin, ray.limit)]
        return min(levels), max(levels)

    @property
    def result(self) -> str:
        held = [ray for ray in self.rays if ray.holds_at is not None]
        statuses = [ray.status.replace("swept", "swept only") for ray in self.rays if ray.holds_at is None]
        if not held:
            return " / ".join(dict.fromkeys(statuses)) or "not tested"
        ends = [end for ray in held for end in (ray.origin, ray.holds_at) if end is not None]
        low, high = level(min(ends)), level(max(ends))
        holds = f"holds at {low}" if low == high else f"holds from {low} to {high}"
        return holds + "".join(f", else {status}" for status in statuses)


def lines_of(boundaries: Iterable[Boundary]) -> list[Line]:
    groups: dict[tuple[object, ...], list[Boundary]] = {}
    for ray in boundaries:
        groups.setdefault((ray.axis, ray.variant, ray.origin), []).append(ray)
    lines = []
    for rays in groups.values():
        rays.sort(key=lambda ray: ray.limit)
        opposite = len(rays) == 2 and rays[0].limit < rays[0].origin < rays[1].limit
        lines += [Line(tuple(rays))] if opposite else [Line((ray,)) for ray in rays]
    return lines


def stretches(ray: Boundary) -> list[Stretch]:
    """The whole ray, outward. Nothing holds past `holds_at`, whatever was measured there."""

    def distance(value: float) -> float:
        return abs(value - ray.origin)

    tried = {point.level for point in ray.curve} | {end for end in (ray.holds_at, ray.fails_at) if end is not None}
    clipped = {point.level for point in ray.curve if point.tally.clipped}
    reached = max(map(distance, tried), default=0)

    def kind(near: float, far: float) -> Knowledge:
        if distance(far) > reached:
            return "unsearched"
        if ray.holds_at is not None and distance(far) <= distance(ray.holds_at):
            return "holds"
        if any(distance(first) <= distance(far) and distance(near) <= distance(last) for first, last in ray.islands):
            return "sampled"
        if ray.fails_at is not None and distance(near) >= distance(ray.fails_at):
            return "fails"
        return "clipped" if far in clipped else "sampled" if ray.status == "swept" else "undecided"

    steps = pairwise(sorted(tried | {ray.origin, ray.limit}, key=distance))
    runs = [(known, list(run)) for known, run in groupby(steps, lambda step: kind(*step))]
    return [Stretch(known, run[0][0], run[-1][1]) for known, run in runs]

"""Rays joined into number lines, and what is known of each stretch of one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from nca_props.records.axis import slug
from nca_props.records.boundary import Boundary, Estimate
from nca_props.records.report import Header, Term
from nca_props.report.terms import axis_term, level

Knowledge = Literal["holds", "undecided", "fails", "sampled", "clipped", "unsearched"]


class Stretch(NamedTuple):
    kind: Knowledge
    near: float
    far: float


@dataclass(frozen=True)
class Span:
    """A range of values, and how they are written."""

    low: float
    high: float
    log: bool = False
    term: Term | None = None

    @property
    def logarithmic(self) -> bool:
        """A range that reaches zero is linear, whatever `log` asks."""
        return self.log and 0 < self.low < self.high

    def share(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end. What lies outside counts as at the end."""
        ends = self.low, min(max(value, self.low), self.high), self.high
        low, value, high = map(math.log, ends) if self.logarithmic else ends
        return (value - low) / (high - low) if high > low else 0.5


@dataclass(frozen=True)
class Line:
    """One ray, or the two that leave the same training value in opposite directions, the lower first."""

    rays: tuple[Boundary, ...]
    term: Term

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
        both_ways = ", ".join(filter(None, [self.term.title, first.variant]))
        return first.title if len(self.rays) == 1 else both_ways

    @property
    def span(self) -> Span:
        levels = [end for ray in self.rays for end in (ray.origin, ray.limit)]
        return Span(min(levels), max(levels), self.rays[0].log, self.term)

    @property
    def result(self) -> str:
        held = [ray for ray in self.rays if ray.holds_at is not None]
        statuses = [ray.status.replace("swept", "swept only") for ray in self.rays if ray.holds_at is None]
        if not held:
            about = [
                level(ray.estimate.value, self.term, 2) for ray in self.rays if ray.estimate and ray.estimate.value
            ]
            return (" / ".join(dict.fromkeys(statuses)) or "not tested") + f", about {' and '.join(about)}" * bool(
                about
            )
        ends = [end for ray in held for end in (ray.origin, ray.holds_at) if end is not None]
        low, high = level(min(ends), self.term), level(max(ends), self.term)
        holds = f"holds at {low}" if low == high else f"holds from {low} to {high}"
        return holds + "".join(f", else {status}" for status in statuses)


def lines_of(boundaries: Iterable[Boundary], header: Header) -> list[Line]:
    groups: dict[tuple[object, ...], list[Boundary]] = {}
    for ray in boundaries:
        groups.setdefault((ray.axis, ray.variant, ray.origin), []).append(ray)
    lines = []
    for rays in groups.values():
        rays.sort(key=lambda ray: ray.limit)
        opposite = len(rays) == 2 and rays[0].limit < rays[0].origin < rays[1].limit
        term = axis_term(header, rays[0].axis)
        lines += [Line(tuple(rays), term)] if opposite else [Line((ray,), term) for ray in rays]
    return lines


def by_failure(lines: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """The lines worth leading with, the nearest certified failure first, and those to fold away.

    An axis that runs into clipping mostly shows how much room the job needs. Its lines are folded, unless the model
    fails on one before that.
    """
    clipped = {ray.axis for line in lines for ray in line.rays if any(point.tally.clipped for point in ray.curve)}
    ranked = sorted(((min(map(first_failure, line.rays)), line) for line in lines), key=lambda pair: pair[0])
    telling = [line for (_, distance), line in ranked if distance <= 1 or line.axis not in clipped] or list(lines)
    return telling, [line for line in lines if line not in telling]


def first_failure(ray: Boundary) -> tuple[bool, float]:
    """Whether it was only seen to fail, and how far along its range, or infinity. A clipped level does not count."""
    certain = [
        *(point.level for point in ray.judged if point.level == ray.fails_at),
        *(f.level for f in ray.known_failures),
    ]
    seen = [point.level for point in ray.judged if 2 * point.tally.survived < point.tally.trials]
    return not certain, min((along(ray, at) for at in certain or seen), default=math.inf)


def along(ray: Boundary, value: float) -> float:
    """From 0 at the training value to 1 at the far end."""
    span = Span(min(ray.origin, ray.limit), max(ray.origin, ray.limit), ray.log)
    return abs(span.share(value) - span.share(ray.origin))


def mean_survival(ray: Boundary) -> float:
    """Roughly, over the levels tried: enough to rank by, in a report of any format or profile."""
    points = [(along(ray, p.level), p.tally.survived / p.tally.trials) for p in ray.curve if p.tally.trials]
    return sum((far - near) * (first + second) / 2 for (near, first), (far, second) in pairwise(points))


def interval_ends(estimate: Estimate, ray: Boundary) -> tuple[float, float]:
    """An end that lies past what could be judged is drawn there."""
    low, high = sorted((ray.origin, ray.limit if ray.judged_to is None else ray.judged_to))
    return low if estimate.low is None else estimate.low, high if estimate.high is None else estimate.high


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

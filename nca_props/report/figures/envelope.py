"""The whole envelope: a number line for each axis, with what is known along it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nca_props.records.boundary import Boundary
from nca_props.records.report import Report
from nca_props.report.figures.figure import GUTTER, Figure
from nca_props.report.figures.panel import Panel
from nca_props.report.figures.style import LEADING, LETTER
from nca_props.report.lines import Line, Span, by_failure, interval_ends, lines_of, mean_survival, stretches
from nca_props.report.overview import SHORT_DOCTRINE, boundary_sentence
from nca_props.report.terms import level, percent, with_unit

WIDTH, BAR = 344, 12
STUB = 14
"""Room past the end of a search, to show that the axis goes on."""

LEGEND = {
    "holds": "holds", "undecided": "undecided", "fails": "fails", "estimate": "estimate, with its 95% interval",
    "confirmed": "confirmed failure", "clipped": "clipped: cannot hold", "unsearched": "not searched",
    "sampled": "sampled, not certified", "dot": "all trials survived", "cross": "a trial failed",
    "origin": "training value", "trained": "training range", "unknown": "training range unknown",
}  # fmt: skip


def envelope(report: Report) -> list[Figure]:
    """The lines that tell of the model, the nearest failure first, and then those that clipping ends."""
    header, scope = report.header, " (a partial run)" * (report.partial or bool(report.missing))
    telling, folded = by_failure(lines_of(report.boundaries, header))

    def panel(line: Line) -> Panel:
        drawn = Panel(WIDTH, 0, " ".join(f"{ray.title}: {boundary_sentence(ray, header)}." for ray in line.rays))
        _Strip(drawn, line.span).draw(with_unit(line.title, line.term), line, "strong")
        return drawn

    axes = " and ".join(dict.fromkeys(line.term.title for line in folded))
    apart = f" Lines of {axes} that fail only where they are clipped are drawn apart." * bool(folded)
    return [
        _figure("envelope", f"Where {header.name} works{scope}", list(map(panel, telling)), 2, [report], apart),
        _figure("envelope-clipped", f"{header.name}: {axes}{scope}", list(map(panel, folded)), 2, [report]),
    ]


def envelopes(reports: Mapping[str, Report]) -> Figure:
    """For each axis, every checkpoint's line on one scale. Lost ground comes first, then the largest differences."""
    rays = {label: {ray.name: ray for ray in report.boundaries} for label, report in reports.items()}
    every = {name: ray for own in rays.values() for name, ray in own.items()}
    lost = {change.name for report in reports.values() for change in report.changes if change.status == "lost"}
    split = (by_failure(lines_of(report.boundaries, report.header)) for report in reports.values())
    telling = {ray.name for lines, _ in split for line in lines for ray in line.rays}
    ranked = []
    for shared in lines_of(every.values(), list(reports.values())[-1].header):
        names = [ray.name for ray in shared.rays]
        lines = {label: Line(tuple(own[n] for n in names if n in own), shared.term) for label, own in rays.items()}
        results = "; ".join(f"{label} {line.result}" for label, line in lines.items())
        panel = Panel(WIDTH, 0, f"{shared.title}: {results}", anchors=names)
        panel.height = panel.paragraph(0, 12, with_unit(shared.title, shared.term), "strong") + 8
        panel.line([0, WIDTH], panel.height - 2, "rule")
        span = Line(tuple(ray for line in lines.values() for ray in line.rays), shared.term).span
        for label, line in lines.items():
            _Strip(panel, span).draw(label, line, "plain")
        survivals = [[mean_survival(own[n]) for own in rays.values() if n in own and own[n].curve] for n in names]
        difference = max((max(each) - min(each) for each in survivals if each), default=0)
        ranked.append(((lost.isdisjoint(names), telling.isdisjoint(names), -difference), panel))
    panels = [panel for _, panel in sorted(ranked, key=lambda pair: pair[0])]
    return _figure("envelopes", "Envelopes side by side", panels, 3, reports.values())


@dataclass(frozen=True)
class _Strip:
    """A number line, added at the foot of a panel."""

    panel: Panel
    span: Span

    def x(self, value: float) -> float:
        return STUB + (WIDTH - 2 * STUB) * self.span.share(value)

    def draw(self, title: str, line: Line, look: str) -> None:
        panel = self.panel
        y = panel.paragraph(0, panel.height + 13, title, look)
        letters = len(panel.marks[-1].content) * (1.15 if look == "strong" else 1) + 0.9 * len(line.result)
        y += LEADING * (LETTER * letters > WIDTH - 4)
        panel.text(WIDTH, y, line.result, "minor", ha="right")
        top = y + 11
        ends = [end for ray in line.rays for end in (self.x(ray.origin), WIDTH if ray.limit >= ray.origin else 0)]
        panel.line([min(ends, default=0), max(ends, default=WIDTH)], top + BAR / 2, "unsearched")
        for kind, near, far in (stretch for ray in line.rays for stretch in stretches(ray)):
            if kind != "unsearched":
                panel.box(self.x(near), self.x(far), top, BAR, kind)
        for ray in line.rays:
            self._marks(ray, top)
        if line.rays:
            self._training(line.rays[0], top + BAR + 6)
            self._levels(line.rays, top + BAR + 21)
        panel.height = top + BAR + 27

    def _marks(self, ray: Boundary, top: float) -> None:
        """The certified ends, which may have no width, the trials of what was only sampled, and the estimate."""
        panel, middle = self.panel, top + BAR / 2
        for end, look in ((ray.holds_at, "holds"), (ray.fails_at, "fails-end")):
            if end is not None:
                panel.box(self.x(end), self.x(end), top - 2, BAR + 4, look, least=2)
        sampled = [(near, far) for kind, near, far in stretches(ray) if kind == "sampled"]
        shown = [sorted(ends) for ends in (*sampled, *ray.dips)]
        points = [p for p in ray.curve if not p.tally.clipped and any(low <= p.level <= high for low, high in shown)]
        panel.line([self.x(p.level) for p in points if p.tally.survived == p.tally.trials], middle, "dot")
        panel.line([self.x(p.level) for p in points if p.tally.survived < p.tally.trials], middle, "cross")
        if ray.estimate and ray.estimate.value is not None:
            panel.line(list(map(self.x, interval_ends(ray.estimate, ray))), top - 3, "interval")
            panel.line([self.x(ray.estimate.value)], top - 3, "estimate")
        panel.line([self.x(failure.level) for failure in ray.known_failures], top + 2, "confirmed")

    def _training(self, ray: Boundary, y: float) -> None:
        if ray.trained and ray.trained[1] >= self.span.low and ray.trained[0] <= self.span.high:
            self.panel.box(self.x(ray.trained[0]), self.x(ray.trained[1]), y, 3, "trained", least=3)
        self.panel.line([self.x(ray.origin)], y, "origin" if ray.trained else "unknown")

    def _levels(self, rays: Sequence[Boundary], y: float) -> None:
        """Certified levels are always written, and push each other apart. The ends are written where there is room."""

        def half(value: float) -> float:
            return 0.6 * LETTER * len(level(value, self.span.term)) + 4

        ends = [(end, look) for ray in rays for end, look in ((ray.holds_at, "holds"), (ray.fails_at, "fails"))]
        certified = sorted({(end, look) for end, look in ends if end is not None})
        xs = _spread([self.x(value) for value, _ in certified], [half(value) for value, _ in certified])
        placed = [(x, value, look) for x, (value, look) in zip(xs, certified, strict=True)]
        for value in (end for ray in rays for end in (ray.limit, ray.origin)):
            (x,) = _spread([self.x(value)], [half(value)])
            if all(value != other and abs(x - at) >= half(value) + half(other) for at, other, _ in placed):
                placed.append((x, value, "minor"))
        for x, value, look in placed:
            self.panel.text(x, y, level(value, self.span.term), look, ha="center")


def _spread(wanted: Sequence[float], halves: Sequence[float]) -> list[float]:
    """The places nearest to those wanted, in rising order, at which labels neither overlap nor leave the panel."""
    from scipy.optimize import isotonic_regression

    packed = 2 * np.cumsum(halves) - halves
    gaps = isotonic_regression(wanted - packed).x if wanted else packed
    return list(packed + gaps.clip(0, WIDTH - 2 * sum(halves)))


def _figure(
    name: str, title: str, panels: list[Panel], columns: int, reports: Iterable[Report], more: str = ""
) -> Figure:
    shares = " or ".join(dict.fromkeys(percent(report.header.probability) for report in reports))
    caption = (
        f"One shift at a time. Survival is at least {shares} where a solid bar ends (bold) and below that where the "
        "cross-hatching begins (italic), at 95% confidence for each such pair. Other levels were only sampled."
        f"{more} {SHORT_DOCTRINE}"
    )
    used = {mark.look for panel in panels for mark in panel.marks if mark.kind != "text"}
    legend = {look: text for look, text in LEGEND.items() if look in used}
    return Figure(name, title, panels, columns * (WIDTH + GUTTER) - GUTTER, legend, caption)

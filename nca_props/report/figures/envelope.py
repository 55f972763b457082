"""The whole envelope: a number line for each axis, with what is known along it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from nca_props.records.boundary import Boundary
from nca_props.records.report import Report
from nca_props.report.figures.figure import SHORT_DOCTRINE, Figure
from nca_props.report.figures.key import key, origin_mark
from nca_props.report.figures.panel import LETTER, Panel
from nca_props.report.figures.plot import Span
from nca_props.report.lines import Line, lines_of, stretches
from nca_props.report.overview import boundary_sentence
from nca_props.report.wording import level

WIDTH, STRIP, HEADING = 344, 60, 22
BAR_TOP, BAR = 19, 12
STUB = 14
"""Room past the end of a search, to show that the axis goes on."""

KEY = (
    "holds",
    "undecided",
    "fails",
    "clipped",
    "unsearched",
    "sampled",
    "dot",
    "cross",
    "origin",
    "trained",
    "unknown",
)


def envelope(report: Report) -> Figure:
    panels = []
    for line in lines_of(report.boundaries):
        panels.append(Panel(WIDTH, STRIP, _label(line.rays)))
        _Strip(panels[-1], 0, span_of(line)).draw(line.title, line, "strong")
    scope = " (a partial run)" if report.partial or report.missing else ""
    return _figure("envelope", f"Where {report.header.name} works{scope}", panels, 2, [report])


def envelopes(reports: Mapping[str, Report]) -> Figure:
    """For each axis, every checkpoint's line on one scale. The axes on which they differ most come first."""
    rays = {label: {ray.name: ray for ray in report.boundaries} for label, report in reports.items()}
    every = {name: ray for own in rays.values() for name, ray in own.items()}
    ranked = []
    for shared in lines_of(every.values()):
        names = [ray.name for ray in shared.rays]
        lines = {label: Line(tuple(own[name] for name in names if name in own)) for label, own in rays.items()}
        span = span_of(Line(tuple(ray for line in lines.values() for ray in line.rays)))
        results = "; ".join(f"{label} {line.result}" for label, line in lines.items())
        panel = Panel(WIDTH, HEADING + STRIP * len(lines) + 8, f"{shared.title}: {results}")
        panel.text(0, 12, shared.title, "strong", room=WIDTH)
        panel.path("grid", [(0, 18), (WIDTH, 18)])
        for index, (label, line) in enumerate(lines.items()):
            _Strip(panel, HEADING + index * STRIP, span).draw(label, line, "")
        held = [_held_share(line, span) for line in lines.values()]
        ranked.append((min(held) - max(held), panel))
    panels = [panel for _, panel in sorted(ranked, key=lambda pair: pair[0])]
    return _figure("envelopes", "Envelopes side by side", panels, 3, reports.values())


def span_of(line: Line) -> Span:
    return Span(*line.ends, log=line.rays[0].log)


@dataclass(frozen=True)
class _Strip:
    panel: Panel
    top: float
    span: Span

    def x(self, value: float) -> float:
        return STUB + (WIDTH - 2 * STUB) * self.span.share(value)

    def draw(self, title: str, line: Line, look: str) -> None:
        panel, middle = self.panel, self.top + BAR_TOP + BAR / 2
        panel.text(0, self.top + 13, title, look, room=WIDTH - 0.85 * LETTER * len(line.result) - 8)
        panel.text(WIDTH, self.top + 13, line.result, "minor end")
        ends = [self.x(ray.origin) for ray in line.rays]
        ends += [WIDTH if ray.limit >= ray.origin else 0 for ray in line.rays]
        panel.path("unsearched", [(min(ends, default=0), middle), (max(ends, default=WIDTH), middle)])
        for ray in line.rays:
            self._stretches(ray)
        for ray in line.rays:
            self._marks(ray)
        if line.rays:
            self._training(line.rays[0])
            self._levels(line.rays)

    def _stretches(self, ray: Boundary) -> None:
        for kind, near, far in stretches(ray):
            if kind != "unsearched":
                self.panel.box(self.x(near), self.x(far), self.top + BAR_TOP, BAR, kind)

    def _marks(self, ray: Boundary) -> None:
        """The certified ends, which may have no width, and the trials of stretches that were only sampled."""
        for end, look in ((ray.holds_at, "holds"), (ray.fails_at, "fails-end")):
            if end is not None:
                self.panel.box(self.x(end), self.x(end), self.top + BAR_TOP - 2, BAR + 4, look, least=2)
        sampled = [(near, far) for kind, near, far in stretches(ray) if kind == "sampled"]
        shown = [sorted(ends) for ends in (*sampled, *ray.dips)]
        for point in ray.curve:
            if not point.tally.clipped and any(low <= point.level <= high for low, high in shown):
                mark = self.panel.dot if point.tally.survived == point.tally.trials else self.panel.cross
                mark(self.x(point.level), self.top + BAR_TOP + BAR / 2)

    def _training(self, ray: Boundary) -> None:
        top = self.top + BAR_TOP + BAR + 2
        if ray.trained is None:
            self.panel.text(self.x(ray.origin) + 6, top + 8, "?", "unknown")
        elif ray.trained[1] >= self.span.low and ray.trained[0] <= self.span.high:
            self.panel.box(self.x(ray.trained[0]), self.x(ray.trained[1]), top + 4, 3, "trained", least=3)
        origin_mark(self.panel, self.x(ray.origin), top)

    def _levels(self, rays: Sequence[Boundary]) -> None:
        """The levels that matter most are written first, and the others where they still have room."""
        wanted = [(ray.holds_at, "holds-text") for ray in rays] + [(ray.fails_at, "fails-text") for ray in rays]
        wanted += [(end, "minor") for ray in rays for end in (ray.limit, ray.origin)]
        taken: list[tuple[float, float, float]] = []
        for value, look in wanted:
            if value is None or any(value == other for other, _, _ in taken):
                continue
            half = LETTER * len(level(value)) / 2 + 2
            x = min(max(self.x(value), half - 2), WIDTH - half + 2)
            # A failing level is often a hair from the holding one, and may step aside to be read.
            aside = [x + (half + 8) * step / 8 for n in range(1, 9) for step in (n, -n)] if look != "minor" else []
            for place in (x, *(place for place in aside if half <= place <= WIDTH - half + 2)):
                if all(abs(place - at) >= half + other and (place > at) == (value > v) for v, at, other in taken):
                    self.panel.text(place, self.top + BAR_TOP + BAR + 20, level(value), f"{look} middle")
                    taken.append((value, place, half))
                    break


def _held_share(line: Line, span: Span) -> float:
    return sum(abs(span.share(ray.holds_at) - span.share(ray.origin)) for ray in line.rays if ray.holds_at is not None)


def _label(rays: Sequence[Boundary]) -> str:
    return " ".join(f"{ray.title}: {boundary_sentence(ray)}." for ray in rays)


def _figure(name: str, title: str, panels: list[Panel], columns: int, reports: Iterable[Report]) -> Figure:
    shares = " or ".join(dict.fromkeys(f"{100 * report.header.probability:.4g}%" for report in reports))
    caption = (
        f"One shift at a time. Survival is at least {shares} where a solid bar ends (bold) and below that where the "
        "cross-hatching begins (italic), at 95% confidence for each such pair. Other levels were only sampled."
    )
    used = [look for look in KEY if any(look in panel.looks for panel in panels)]
    return Figure(name, title, panels, columns, key(*used), caption, SHORT_DOCTRINE)

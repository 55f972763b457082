"""Survival, error and recovery time along one line, and the trials on both sides of its edge."""

from collections.abc import Callable

from nca_props.records.boundary import Point
from nca_props.records.finding import Tally
from nca_props.records.report import Header
from nca_props.report.figures.envelope import span_of
from nca_props.report.figures.figure import Figure
from nca_props.report.figures.key import key
from nca_props.report.figures.panel import Panel
from nca_props.report.figures.plot import HEIGHT, LEFT, RIGHT, WIDTH, Plot, Span, error_span
from nca_props.report.lines import Line
from nca_props.report.wording import level, survival

KEY = key("trained-band", "holds-at", "fails-at", "hollow", cross="error not finite")
CAPTION = (
    "Whiskers are exact 95% intervals of survival, and the 10% to 90% quantiles of error. Recovery time is the median "
    "of the trials that survived. Each picture is the end of that level's median trial by error."
)


def curves(line: Line, header: Header) -> Figure:
    name, title = f"curves-{line.name}", f"{header.name}: {line.title}"
    tallies = [point.tally for ray in line.rays for point in ray.curve if point.tally.trials]
    if not tallies:
        return Figure(name, title, [])

    survivals = _plot(line, "survival", Span(0, 1), {0: "0%", 0.5: "50%", 1: "100%"})
    survivals.bar(header.probability, f"required {100 * header.probability:.4g}%")
    _trace(survivals, line, lambda tally: tally.survived / tally.trials, lambda tally: tally.interval)

    spread = (error for tally in tallies for error in (tally.error, tally.error_low, tally.error_high))
    errors = _plot(line, "median error", error_span(spread, header.threshold))
    errors.bar(header.threshold, f"threshold {header.threshold:g}")
    _trace(errors, line, lambda tally: tally.error, lambda tally: (tally.error_low, tally.error_high))
    for point in (point for ray in line.rays for point in ray.curve if point.tally.error is None):
        errors.non_finite(point.level)

    times = [
        tally.measures.get("recovery_time") for tally in tallies if tally.measures.get("recovery_time") is not None
    ]
    recovery = _plot(line, "recovery time, steps", Span(0, 1.1 * max([1, *times])), None if times else {})
    _trace(recovery, line, lambda tally: tally.measures.get("recovery_time"), lambda tally: (None, None))
    if not times:
        recovery.text((LEFT + RIGHT) / 2, HEIGHT / 2, "none measured", "minor middle")

    panels: list[Panel] = [survivals, errors, recovery, *_thumbnails(line)]
    return Figure(name, title, panels, len(panels), KEY, CAPTION)


def _plot(line: Line, title: str, up: Span, y_ticks: dict[float, str] | None = None) -> Plot:
    plot = Plot(title, line.title, span_of(line), up)
    if trained := line.rays[0].trained:
        plot.shade(*trained, "trained-band")
    plot.axes(y_ticks)
    for ray in line.rays:
        for end, look in ((ray.holds_at, "holds-at"), (ray.fails_at, "fails-at")):
            if end is not None:
                plot.upright(end, look)
    return plot


def _trace(
    plot: Plot,
    line: Line,
    measure: Callable[[Tally], float | None],
    spread: Callable[[Tally], tuple[float | None, float | None]],
) -> None:
    """The curve breaks wherever a level has no value."""
    for ray in line.rays:
        strokes: list[list[tuple[float, float]]] = [[]]
        whiskers, dots = [], []
        for point in (point for point in ray.curve if point.tally.trials):
            value, (low, high) = measure(point.tally), spread(point.tally)
            if value is None:
                strokes.append([])
                continue
            strokes[-1].append(plot.at(point.level, value))
            dots.append((*strokes[-1][-1], "hollow" if point.tally.clipped else "point"))
            if low is not None and high is not None:
                whiskers.append([plot.at(point.level, low), plot.at(point.level, high)])
        plot.path("whisker", *whiskers)
        plot.path("curve", *strokes)
        for x, y, look in dots:
            plot.dot(x, y, look, radius=1.9)


def _thumbnails(line: Line) -> list[Panel]:
    pictured = {p.level: (p, p.picture) for ray in line.rays for p in ray.curve if p.picture}
    if not pictured:
        return []
    side = min(WIDTH / len(pictured) - 5, 96)
    panel = Panel(WIDTH, HEIGHT, f"the median trial's end at {', '.join(map(level, sorted(pictured)))}")
    panel.text(0, 13, "median trial's end", "strong")
    for index, (point, picture) in enumerate(pictured[value] for value in sorted(pictured)):
        left, (word, look) = 1 + index * (side + 5), _standing(line, point)
        panel.picture(left, 26, side, picture)
        shown = f"{word} {level(point.level)}"
        panel.text(left + side / 2, side + 41, shown, f"{look} middle")
        panel.text(left + side / 2, side + 54, survival(point.tally), "minor middle")
        if point.tally.clipped:
            panel.text(left + side / 2, side + 67, "clipped", "minor middle")
    return [panel]


def _standing(line: Line, point: Point) -> tuple[str, str]:
    if any(point.level == ray.fails_at for ray in line.rays):
        return "fails", "fails-text"
    return ("holds", "holds-text") if any(point.level == ray.holds_at for ray in line.rays) else ("at", "minor")

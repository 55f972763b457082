"""Survival and the task's measures along one line, and the trials on both sides of its edge."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from nca_props.records.axis import slug
from nca_props.records.boundary import Boundary, Point
from nca_props.records.finding import Tally
from nca_props.records.report import Header, Report, Term
from nca_props.report.figures.chart import WIDTH, chart, measure_span, plot
from nca_props.report.figures.figure import GUTTER, Figure, Shown
from nca_props.report.figures.panel import Panel
from nca_props.report.figures.style import BOXES
from nca_props.report.lines import Line, Span, interval_ends, lines_of
from nca_props.report.terms import SHARE, level, measured, measures, with_unit
from nca_props.report.wording import survival

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Spread = tuple[float | None, float | None, float | None]
"""A value, and the two ends of its whisker."""

CAPTION = (
    "Dots are the levels tried. Whiskers are exact 95% intervals of survival, and the 10% to 90% quantiles of error. "
    "A picture is the end of that level's median trial by error, or where the level fails, of its median failure."
)


def curves(line: Line, header: Header) -> Figure:
    name, title = f"curves-{line.name}", f"{header.name}: {line.title}"
    tallies = [point.tally for ray in line.rays for point in ray.curve if point.tally.trials]
    if not tallies:
        return Figure(name, title, [])
    (_, error), *others = measures(header).items()
    spread = [header.threshold, *(value for tally in tallies for value in _error(tally))]
    panels = [
        _chart(line, "survival", Span(0, 1, term=SHARE), _survival, header.probability),
        _chart(line, f"median {error.title}", measure_span(spread, error, log=True), _error, header.threshold),
        *(panel for key, term in others[:1] for panel in _measure_chart(line, key, term, tallies)),
    ]
    points = sorted(((ray, point) for ray in line.rays for point in ray.curve), key=lambda pair: pair[1].level)
    pictures = [_shown(ray, p, p.picture, line.term) for ray, p in points if p.picture]
    return Figure(name, title, panels, 3 * WIDTH + 2 * GUTTER, legend(line), f"{line.term.meaning} {CAPTION}", pictures)


def axis_curves(axis: str, report: Report) -> Figure:
    """Every line of one axis, under each other."""
    lines = lines_of([ray for ray in report.boundaries if ray.axis == axis], report.header)
    figures = [curves(line, report.header) for line in lines]
    return replace(
        figures[0],
        name=f"curves-{slug(axis)}",
        title=f"{report.header.name}: {lines[0].term.title}",
        panels=[panel for figure in figures for panel in figure.panels],
        width=max(len(figure.panels) or 1 for figure in figures) * (WIDTH + GUTTER) - GUTTER,
        legend=legend(*lines),
        pictures=figures[0].pictures if len(figures) == 1 else (),
    )


def legend(*lines: Line) -> dict[str, str]:
    rays = [ray for line in lines for ray in line.rays]
    tallies = [point.tally for ray in rays for point in ray.curve if point.tally.trials]
    texts = {
        "trained-band": "training range",
        "holds-at": "holds at",
        "fails-at": "fails at",
        "curve": "fitted survival" * any(point.fitted is not None for ray in rays for point in ray.curve),
        "estimate": "estimated crossing, with its 95% interval" * any(ray.estimate for ray in rays),
        "confirmed": "confirmed failure" * any(ray.known_failures for ray in rays),
        "hollow": "clipped level" * any(tally.clipped for tally in tallies),
        "cross": "error not finite" * any(tally.error is None for tally in tallies),
    }
    return {look: text for look, text in texts.items() if text}


def _survival(tally: Tally) -> Spread:
    return tally.survived / tally.trials, *tally.interval


def _error(tally: Tally) -> Spread:
    return tally.error, tally.error_low, tally.error_high


def _measure_chart(line: Line, key: str, term: Term, tallies: list[Tally]) -> list[Panel]:
    values = [measured(tally, key) for tally in tallies]
    if all(value is None for value in values):
        return []
    title, up = with_unit(term.title, term), measure_span(values, term)
    return [_chart(line, title, up, lambda tally: (measured(tally, key), None, None))]


def _chart(line: Line, title: str, up: Span, spread: Callable[[Tally], Spread], limit: float | None = None) -> Panel:
    def draw(axes: "Axes") -> None:
        (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
        if trained := line.rays[0].trained:
            look = BOXES["trained-band"]
            axes.axvspan(*trained, ec=look["fc"], lw=3, zorder=0, **look)
        plot(axes, "limit", [(left, limit), (right, limit)])
        for ray in line.rays:
            for end, mark in ((ray.holds_at, "holds-at"), (ray.fails_at, "fails-at")):
                plot(axes, mark, [] if end is None else [(end, bottom), (end, top)])
            points = [(p.level, p.tally.clipped, *spread(p.tally)) for p in ray.curve if p.tally.trials]
            plot(axes, "whisker", *([(x, low), (x, high)] for x, _, _, low, high in points))
            fitted = [(p.level, p.fitted) for p in ray.curve if spread is _survival and p.fitted is not None]
            plot(axes, "curve", fitted or [(x, y) for x, _, y, _, _ in points])
            plot(axes, "point", [(x, y) for x, clipped, y, _, _ in points if not clipped])
            plot(axes, "hollow", [(x, y) for x, clipped, y, _, _ in points if clipped])
            plot(axes, "cross", [(x, top) for x, _, y, _, _ in points if y is None and limit is not None])
            if spread is _survival:
                _estimates(axes, ray, limit)

    aside = "" if limit is None else f"- - {'required' if spread is _survival else 'threshold'} {level(limit, up.term)}"
    return chart(title, with_unit(line.title, line.term), line.span, up, draw, aside)


def _estimates(axes: "Axes", ray: Boundary, probability: float | None) -> None:
    for crossing, height in ((ray.estimate, probability), (ray.halfway, 0.5)):
        if crossing and crossing.value is not None:
            plot(axes, "interval", [(end, height) for end in interval_ends(crossing, ray)])
            plot(axes, "estimate", [(crossing.value, height)])
    plot(axes, "confirmed", [(failure.level, 1.04) for failure in ray.known_failures])


def _shown(ray: Boundary, point: Point, picture: str, term: Term) -> Shown:
    """Only a picture that is known to be of a failure stands under "fails"."""
    tally, found = point.tally, ray.counterexample
    fate = "a failure" if not tally.survived else "a survivor" if tally.survived == tally.trials else "the median trial"
    if point.level == ray.fails_at and found and found.film and found.film.stills:
        picture, fate = found.film.stills[-1].picture, "a failure"
    fails = point.level == ray.fails_at and fate == "a failure"
    word = "fails at" if fails else "holds at" if point.level == ray.holds_at else "at"
    note = f"{fate}; {survival(tally)} survived{', clipped' * tally.clipped}"
    return Shown(picture, f"{word} {level(point.level, term)}", note)

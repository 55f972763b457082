"""A counterexample's stills, and its error over time."""

from typing import TYPE_CHECKING

from nca_props.records.finding import Counterexample, Film
from nca_props.records.report import Header
from nca_props.report.figures.chart import WIDTH, chart, measure_span, plot
from nca_props.report.figures.figure import GUTTER, SIDE, Figure, Shown
from nca_props.report.figures.panel import Panel
from nca_props.report.lines import Span
from nca_props.report.terms import level, measures
from nca_props.report.wording import confirmation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def filmstrip(found: Counterexample, header: Header) -> Figure:
    name, title = f"counterexample-{found.name}", f"{header.name}: {found.description}"
    if not (film := found.film):
        return Figure(name, title, [])
    stills = [Shown(still.picture, *still.label.split(", ", 1)) for still in film.stills]
    width = WIDTH + len(stills) * (SIDE + GUTTER)
    return Figure(name, title, [_errors(film, header)], width, {}, confirmation(header, found), stills)


def _errors(film: Film, header: Header) -> Panel:
    def draw(axes: "Axes") -> None:
        (bottom, top), points = axes.get_ylim(), list(zip(film.steps, film.errors, strict=False))
        plot(axes, "limit", [(x, header.threshold) for x in axes.get_xlim()])
        plot(axes, "shock", *([(step, bottom), (step, top)] for step in film.shocks))
        plot(axes, "curve", points)
        plot(axes, "cross", [(step, top) for step, error in points if error is None])

    error = measures(header)["error"]
    across, up = Span(0, max(film.steps, default=1)), measure_span([header.threshold, *film.errors], error, log=True)
    x_title = "step (dotted: a shock)" if film.shocks else "step"
    return chart(error.title, x_title, across, up, draw, f"- - threshold {level(header.threshold, error)}")

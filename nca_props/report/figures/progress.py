"""Boundaries against training step."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nca_props.records.boundary import Boundary
from nca_props.records.report import Header, Report
from nca_props.report.figures.chart import WIDTH, chart, plot
from nca_props.report.figures.figure import GUTTER, Figure
from nca_props.report.figures.panel import Panel
from nca_props.report.lines import Line, Span
from nca_props.report.terms import axis_term

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CAPTION = "The boundary lies between the dot and the cross. A checkpoint has no mark where nothing was certified."
LEGEND = {"dot": "holds at", "cross": "fails at", "estimate": "estimate"}


def progress(reports: Sequence[Report]) -> Figure:
    dated = [(report.header.training_step, report) for report in reports if report.header.training_step is not None]
    histories: dict[str, list[tuple[int, Boundary]]] = {}
    for step, report in sorted(dated, key=lambda pair: pair[0]):
        for ray in report.boundaries:
            histories.setdefault(ray.name, []).append((step, ray))
    steps = {step for step, _ in dated}
    panels = [
        _history(history, Span(min(steps), max(steps)), reports[-1].header)
        for history in histories.values()
        if len(steps) > 1 and any(ray.holds_at is not None or ray.fails_at is not None for _, ray in history)
    ]
    return Figure("progress", "Boundaries against training step", panels, 4 * WIDTH + 3 * GUTTER, LEGEND, CAPTION)


def _history(history: list[tuple[int, Boundary]], steps: Span, header: Header) -> Panel:
    def draw(axes: "Axes") -> None:
        plot(axes, "whisker", *([(step, ray.holds_at), (step, ray.fails_at)] for step, ray in history))
        plot(axes, "holds-at", [(step, ray.holds_at) for step, ray in history])
        plot(axes, "dot", [(step, ray.holds_at) for step, ray in history])
        plot(axes, "cross", [(step, ray.fails_at) for step, ray in history])
        plot(axes, "estimate", [(step, ray.estimate.value) for step, ray in history if ray.estimate])

    rays = tuple(ray for _, ray in history)
    return chart(rays[-1].title, "training step", steps, Line(rays, axis_term(header, rays[0].axis)).span, draw)

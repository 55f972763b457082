"""Boundaries against training step."""

from collections.abc import Sequence

from nca_props.records.boundary import Boundary
from nca_props.records.report import Report
from nca_props.report.figures.figure import Figure
from nca_props.report.figures.key import key
from nca_props.report.figures.plot import Plot, Span

CAPTION = "The boundary lies between the two marks. A checkpoint has no mark where nothing was certified."


def progress(reports: Sequence[Report]) -> Figure:
    dated = [(report.header.training_step, report) for report in reports if report.header.training_step is not None]
    histories: dict[str, list[tuple[int, Boundary]]] = {}
    for step, report in sorted(dated, key=lambda pair: pair[0]):
        for ray in report.boundaries:
            histories.setdefault(ray.name, []).append((step, ray))
    steps = {step for step, _ in dated}
    panels = [
        _history(history, Span(min(steps), max(steps)))
        for history in histories.values()
        if len(steps) > 1 and any(ray.holds_at is not None or ray.fails_at is not None for _, ray in history)
    ]
    legend = key(dot="holds at", cross="fails at")
    return Figure("progress", "Boundaries against training step", panels, 4, legend, CAPTION)


def _history(history: list[tuple[int, Boundary]], steps: Span) -> Plot:
    last = history[-1][1]
    ends = [end for _, ray in history for end in (ray.origin, ray.limit)]
    plot = Plot(last.title, "training step", steps, Span(min(ends), max(ends), last.log))
    plot.axes()
    strokes: list[list[tuple[float, float]]] = [[]]
    for step, ray in history:
        plot.path("whisker", [plot.at(step, end) for end in (ray.holds_at, ray.fails_at) if end is not None])
        if ray.fails_at is not None:
            plot.cross(*plot.at(step, ray.fails_at))
        if ray.holds_at is None:
            strokes.append([])
        else:
            strokes[-1].append(plot.at(step, ray.holds_at))
            plot.dot(*strokes[-1][-1], radius=3)
    plot.path("holds-at", *strokes)
    return plot

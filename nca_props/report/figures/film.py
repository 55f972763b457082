"""A counterexample's stills, and its error over time."""

from nca_props.records.finding import Counterexample, Film
from nca_props.records.report import Header
from nca_props.report.figures.figure import Figure
from nca_props.report.figures.panel import Panel
from nca_props.report.figures.plot import HEIGHT, TOP, Plot, Span, error_span
from nca_props.report.wording import confirmation

SIDE, GAP = 112, 6


def filmstrip(found: Counterexample, header: Header) -> Figure:
    film = found.film
    panels = [_stills(film), _errors(film, header.threshold)] if film else []
    title = f"{header.name}: {found.description}"
    return Figure(f"counterexample-{found.name}", title, panels, 2, caption=f"{confirmation(header, found)}.")


def _stills(film: Film) -> Panel:
    panel = Panel(len(film.stills) * (SIDE + GAP) + 2, HEIGHT, ", ".join(still.label for still in film.stills))
    for index, still in enumerate(film.stills):
        left = 1 + index * (SIDE + GAP)
        first, _, second = still.label.partition(", ")
        panel.text(left, 13, first, "strong", room=SIDE)
        panel.picture(left, TOP - 4, SIDE, still.picture)
        if second:
            panel.text(left, TOP + SIDE + 11, second, "minor", room=SIDE + GAP)
    return panel


def _errors(film: Film, threshold: float) -> Plot:
    x_title = "step (dotted: a shock)" if film.shocks else "step"
    plot = Plot("error", x_title, Span(0, max(film.steps, default=1)), error_span(film.errors, threshold))
    plot.axes()
    plot.bar(threshold, f"threshold {threshold:g}")
    for step in film.shocks:
        plot.upright(step, "shock")
    measured = list(zip(film.steps, film.errors, strict=False))
    plot.path("curve", [plot.at(step, error) for step, error in measured if error is not None])
    for step, error in measured:
        if error is None:
            plot.non_finite(step)
    return plot

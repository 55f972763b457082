"""Panels with two scales, which matplotlib draws."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from nca_props.records.report import Term
from nca_props.report.figures.panel import Chart, Panel
from nca_props.report.figures.style import LETTER, LINES
from nca_props.report.lines import Span
from nca_props.report.terms import level

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

WIDTH, LEFT, RIGHT, HEIGHT = 264, 42, 14, 108
SMALLEST, LARGEST = 1e-12, 1e12
"""A blown-up trial can have any error at all. What lies outside these is drawn at the edge."""


def chart(title: str, x_title: str, across: Span, up: Span, draw: Callable[["Axes"], None], aside: str = "") -> Panel:
    """`aside` stands in the top right corner, where no curve can cover it."""

    def whole(axes: "Axes") -> None:
        scale(axes, across, up)
        # The titles are the panel's. Finding places for the axes' own empty ones would take a fifth of the time.
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_label_coords(0, 0)
        draw(axes)

    panel = Panel(WIDTH, 0, f"{title} against {x_title}")
    panel.text(WIDTH - RIGHT, 13, aside, "minor", ha="right")
    top = panel.paragraph(0, 13, title, "strong", WIDTH - RIGHT - LETTER * len(aside)) + 11
    panel.height = panel.paragraph(LEFT, top + HEIGHT + 29, x_title, "minor") + 6
    panel.chart = Chart([LEFT, WIDTH - RIGHT], [top, top + HEIGHT], whole)
    return panel


def scale(axes: "Axes", across: Span, up: Span) -> None:
    """Fix both ranges, with a few ticks on each that are written as the prose writes them."""
    if across.logarithmic:
        axes.set_xscale("log")
    if up.logarithmic:
        axes.set_yscale("log")
    axes.set_xlim(_padded(across, 0.02))
    axes.set_ylim(_padded(up, 0.04))
    _ticks(axes.xaxis, across, 5)
    _ticks(axes.yaxis, up, 4)


def plot(axes: "Axes", look: str, *strokes: Sequence[tuple[float, float | None]]) -> None:
    """A stroke breaks wherever it has no value."""
    points = [point for stroke in strokes for point in (*stroke, (math.nan, None))]
    if any(y is not None for _, y in points):
        xs, ys = np.array(points[:-1], dtype=float).T
        axes.plot(xs, np.clip(ys, *axes.get_ylim()), clip_on=False, **LINES[look])


def measure_span(values: Iterable[float | None], term: Term, log: bool = False) -> Span:
    """`log` suits an error, as a good one and a bad one lie decades apart, unless it can be exactly 0."""
    known = [min(max(value, -LARGEST), LARGEST) for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    if log and low > SMALLEST:
        return Span(low / 1.5, high * 1.5, log=True, term=term)
    return Span(min(low, 0), high if high > SMALLEST else 1, term=term)


def _padded(span: Span, share: float) -> tuple[float, float]:
    if span.logarithmic:
        factor = (span.high / span.low) ** share
        return span.low / factor, span.high * factor
    margin = share * (span.high - span.low) or 0.5
    return span.low - margin, span.high + margin


def _ticks(axis: "Axis", span: Span, most: int) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

    if span.logarithmic and span.high >= 10 * span.low:
        axis.set_major_locator(LogLocator(subs=(1, 3) if span.high < 300 * span.low else (1,), numticks=6))
    else:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, span.term)))


def _tick(value: float, term: Term | None) -> str:
    if abs(value) >= 1e6 or 0 < abs(value) < 1e-3:
        return f"{value:.1e}".replace(".0e", "e").replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else level(value, term)

"""Scales, and a panel with two of them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from nca_props.report.figures.panel import LETTER, Panel
from nca_props.report.wording import level

WIDTH, HEIGHT = 264, 168
LEFT, RIGHT, TOP, BOTTOM = 40, WIDTH - 12, 26, HEIGHT - 36
TINY = 1e-300
"""A blown-up trial can have any error at all, and the arithmetic of a scale needs some room."""


@dataclass(frozen=True)
class Span:
    """A range of values. One that reaches zero is linear, whatever `log` asks."""

    low: float
    high: float
    log: bool = False

    def share(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end. What lies outside is drawn at the end."""
        ends = self.low, min(max(value, self.low), self.high), self.high
        low, value, high = map(math.log, ends) if self.log and self.low > 0 else ends
        return (value - low) / (high - low) if high > low else 0.5

    def ticks(self) -> list[float]:
        if self.high - self.low < TINY:
            return [self.low]
        if self.log and self.low > 0 and self.high >= 10 * self.low:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            leads = (1, 3) if self.high < 300 * self.low else (1,)
            values = [float(f"{lead}e{power}") for power in powers[:: math.ceil(len(powers) / 6)] for lead in leads]
        else:
            least = (self.high - self.low) / 5
            decade = 10.0 ** math.floor(math.log10(least))
            step = next(lead * decade for lead in (1, 2, 5, 10, 20) if lead * decade >= least)
            values = [float(f"{(math.floor(self.low / step) + index) * step:.10g}") for index in range(8)]
        return [value for value in values if self.low <= value <= self.high]


def error_span(errors: Iterable[float | None], threshold: float) -> Span:
    """Logarithmic, since a good error and a bad one lie decades apart, unless an error can be exactly 0."""
    values = [threshold, *(min(error, 1 / TINY) for error in errors if error is not None)]
    low, high = min(values), max(values)
    return Span(low / 2, high * 2, log=True) if low > TINY else Span(0, high if high > TINY else 1)


class Plot(Panel):
    def __init__(self, title: str, x_title: str, across: Span, up: Span) -> None:
        super().__init__(WIDTH, HEIGHT, f"{title} against {x_title}")
        self._across, self._up = across, up
        self.text(0, 13, title, "strong", room=WIDTH)
        self.text((LEFT + RIGHT) / 2, HEIGHT - 6, x_title, "minor middle", room=RIGHT - LEFT + 20)

    def x(self, value: float) -> float:
        return LEFT + 4 + (RIGHT - LEFT - 8) * self._across.share(value)

    def y(self, value: float) -> float:
        return BOTTOM - 4 - (BOTTOM - TOP - 8) * self._up.share(value)

    def at(self, x: float, y: float) -> tuple[float, float]:
        return self.x(x), self.y(y)

    def shade(self, low: float, high: float, look: str) -> None:
        if low <= self._across.high and high >= self._across.low:
            self.box(self.x(low), self.x(high), TOP, BOTTOM - TOP, look, least=5)

    def axes(self, y_ticks: dict[float, str] | None = None) -> None:
        """Called after any shading, which would hide the grid."""
        y_ticks = {tick: _tick(tick) for tick in self._up.ticks()} if y_ticks is None else y_ticks
        self.path("grid", *([(LEFT, self.y(tick)), (RIGHT, self.y(tick))] for tick in y_ticks))
        for tick, text in y_ticks.items():
            self.text(LEFT - 5, self.y(tick) + 3.5, text, "minor end")
        x_ticks = self._across.ticks()
        self.path(
            "axis",
            [(LEFT, BOTTOM), (RIGHT, BOTTOM)],
            *([(self.x(tick), BOTTOM), (self.x(tick), BOTTOM + 3)] for tick in x_ticks),
        )
        for tick in x_ticks:
            self.text(self.x(tick), BOTTOM + 15, _tick(tick), "minor middle")

    def upright(self, x: float, look: str) -> None:
        self.path(look, [(self.x(x), TOP), (self.x(x), BOTTOM)])

    def bar(self, y: float, text: str) -> None:
        """A level to stay on one side of, named in the top corner where no curve can cover it."""
        self.path("bar", [(LEFT, self.y(y)), (RIGHT, self.y(y))])
        start = RIGHT - 0.88 * LETTER * len(text) - 20
        self.path("bar", [(start, 10), (start + 14, 10)])
        self.text(RIGHT, 13, text, "minor end")

    def non_finite(self, x: float) -> None:
        self.cross(self.x(x), TOP)


def _tick(value: float) -> str:
    if abs(value) >= 1e6 or 0 < abs(value) < 1e-3:
        return f"{value:.1e}".replace(".0e", "e").replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else level(value)

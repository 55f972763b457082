"""An axis is defined once. Its parser, strategy, sweep, bracket, held-out label and plot all read this definition."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from nca_props.records.domain import Coordinates, Domain, Number, Value
from nca_props.records.errors import InputError

Side = Literal["below", "above"]

MOST_LEVELS = 80
"""Hypothesis mixes constants from imported source into integer draws of 100 and up. Staying below that keeps a
search the same in every process, and leaves room to draw the far end more often."""


@dataclass(frozen=True)
class Ray:
    """A line of conditions that leads outward from the training value, `levels[0]`."""

    axis: str
    title: str
    levels: tuple[float, ...]
    at: Callable[[float], Mapping[str, Value]]
    side: Side = "above"
    variant: str = ""
    capability: str = "shift"
    log: bool = False
    trained: tuple[float, float] | None = None
    main: bool = True
    """Bracketed by the default profile, which only sweeps the others."""
    pinned: bool = True
    """Whether `pin` may claim the box between this ray's two ends."""
    cost: float = 1.0
    """Roughly what its trials cost beside a plain one. Scales its budget, and starts long items first."""
    note: str = ""
    """What its boundary rests on that was only assumed."""

    @property
    def name(self) -> str:
        return slug(self.axis, self.side, self.variant)


@dataclass(frozen=True)
class Axis:
    key: str
    title: str
    domain: Domain
    origin: Value
    """The value in the training condition."""
    trained: tuple[Value, ...] | None = None
    """What training drew: both ends of an ordered axis, or all values of another. None if unknown."""
    rays: tuple[Ray, ...] = ()
    labelled: bool = True
    """False for a key that only pins down what a trial's rng would draw, and so is never held out."""
    fixed_because: str = ""
    """Why this model cannot vary it, if so."""
    needs: tuple[str, ...] = ()
    """It does nothing without one of these keys."""
    meaning: str = ""
    """One sentence for the report."""
    unit: str = ""

    @property
    def ordered(self) -> bool:
        return isinstance(self.domain, Number | Coordinates)

    def parse(self, given: object) -> Value:
        try:
            return self.domain.parse(given)
        except InputError as error:
            raise InputError(f"{self.key} = {given} {error}") from None

    def extent(self, given: object) -> tuple[Value, ...]:
        """Read one value or several: both ends of an ordered axis, or the chosen values of another."""
        several = list(given) if isinstance(given, list | tuple) else [given]
        if not self.ordered:
            return tuple(map(self.parse, several))
        if len(several) not in (1, 2):
            raise InputError(f"{self.key} = {given} is neither a value nor a range [low, high].")
        if isinstance(self.domain, Coordinates):
            # A bare number bounds every coordinate.
            several = [(end,) * self.domain.rank if isinstance(end, int | float) else end for end in several]
        low, high = self.parse(several[0]), self.parse(several[-1])
        if any(a > b for a, b in zip(coordinates(low), coordinates(high), strict=True)):
            raise InputError(f"{self.key} = {given} is an empty range. Give the lower end first.")
        return low, high

    def within(self, value: Value, extent: tuple[Value, ...]) -> bool:
        if not self.ordered or not extent:
            return value in extent
        low, high = map(coordinates, extent)
        return all(a <= x <= b for a, x, b in zip(low, coordinates(value), high, strict=True))


def coordinates(value: Value) -> tuple[float, ...]:
    return value if isinstance(value, tuple) else (value,)


def slug(*words: str) -> str:
    """A name that is safe in a test ID and as a file name."""
    return "-".join(re.sub(r"\W+", "_", word, flags=re.ASCII).strip("_") for word in words if word)


def ladder(start: float, end: float, *, integer: bool = False, log: bool = False) -> tuple[float, ...]:
    """Round levels from `start` to `end`, both included."""
    if start == end:
        return (start,)
    if log and min(start, end) > 0 and not (integer and abs(end - start) <= MOST_LEVELS):
        inner = [float(f"{start * (end / start) ** (i / MOST_LEVELS):.3g}") for i in range(1, MOST_LEVELS)]
    else:
        least = abs(end - start) / (MOST_LEVELS - 1)
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(m * decade for m in (1, 2, 5, 10) if m * decade >= least)
        step = max(step, 1) if integer else step
        low, high = sorted((start, end))
        inner = [float(f"{i * step:.12g}") for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    between = {round(x) if integer else x for x in inner}
    between = {x for x in between if min(start, end) < x < max(start, end)}
    return (start, *sorted(between, reverse=end < start), end)


def number_axis(
    key: str,
    title: str,
    domain: Number,
    origin: float,
    searched: tuple[float, float],
    *,
    trained: tuple[Value, ...] | None = None,
    titles: tuple[str, str] | None = None,
    capabilities: tuple[str, str] = ("shift", "shift"),
    main: bool = True,
    cost: float = 1.0,
) -> Axis:
    """An axis of one number, with a ray on each side where `searched` reaches past the training value."""
    titles = titles or (f"lower {title}", f"higher {title}")
    ends = min(searched[0], origin), max(searched[1], origin)
    sides: tuple[Side, Side] = ("below", "above")
    rays = tuple(
        Ray(
            key,
            ray_title,
            ladder(origin, end, integer=domain.integer, log=domain.log),
            lambda level: {key: level},
            side=side,
            capability=capability,
            log=domain.log,
            trained=(trained[0], trained[1]) if trained else None,
            main=main,
            cost=cost,
        )
        for side, end, ray_title, capability in zip(sides, ends, titles, capabilities, strict=True)
        if end != origin
    )
    return Axis(key, title, domain, origin, trained, rays)

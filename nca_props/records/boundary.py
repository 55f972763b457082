"""What was found along one ray."""

from itertools import takewhile
from typing import Any, Literal, TypeAlias

from nca_props.records.axis import Side
from nca_props.records.finding import Counterexample, Measure, Name, Picture, Record, Setting, Tally


class Point(Record):
    level: float
    setting: Setting
    tally: Tally
    picture: Picture | None = None
    """The end of this level's median trial by error. Only the levels beside the edge have one."""
    fitted: float | None = None
    """Survival here as the whole curve estimates it. Many levels have too few trials to read alone."""
    least_thresholds: list[Measure] = []
    """For each trial, the lowest threshold on `error` that it would have survived. None if there is no such."""


BoundaryStatus: TypeAlias = Literal[
    "bracketed", "no failure", "fails at once", "undecided", "swept", "blocked", "not applicable"
]


Statistic: TypeAlias = Literal["estimate", "halfway", "area"]


class Estimate(Record):
    """A best guess, and its 95% interval. `low` is the smaller number on either side of an axis.

    A crossing past `Boundary.judged_to` is None: the value, or the outer end, or both. The inner end is always a
    number, at most `judged_to` itself. A curve that starts below the probability crosses it at the origin.
    """

    value: float | None
    low: float | None
    high: float | None


class AtThreshold(Record):
    """What the same trials estimate under another threshold on `error`."""

    threshold: float
    estimate: Estimate
    halfway: Estimate
    area: Estimate


class KnownFailure(Record):
    """A failure on this ray that another test confirmed."""

    level: float
    counterexample: str
    """Its name. Empty for a row of the matrix."""
    tally: Tally


class Boundary(Record):
    """Where one ray stops holding. `holds_at` and `fails_at` are certified at 95% confidence together.

    bracketed: both are certified. no failure: `holds_at` is the farthest level that can be judged.
    fails at once: the training value itself fails.
    undecided: the budget or the attempts ran out first. swept: the profile did not try to certify it.
    """

    kind: Literal["boundary"] = "boundary"
    name: Name
    axis: str
    side: Side
    variant: str
    title: str
    capability: str
    log: bool = False
    origin: float
    limit: float
    """The far end of the range searched."""
    trained: tuple[float, float] | None = None
    status: BoundaryStatus
    holds_at: float | None = None
    fails_at: float | None = None
    estimate: Estimate | None = None
    """Where survival crosses the claimed probability."""
    halfway: Estimate | None = None
    """Where it crosses 50%."""
    area: Estimate | None = None
    """Mean survival from `origin` to `judged_to`."""
    judged_to: float | None = None
    """The far end of what the estimates cover: `limit`, or the last level that is not clipped."""
    thresholds: list[AtThreshold] = []
    """In rising order, the card's own among them."""
    repeated_to: float | None = None
    """Up to here every trial repeated a training trial, so it holds by construction."""
    known_failures: list[KnownFailure] = []
    """Outward. `holds_at` lies before them all."""
    trials: int = 0
    curve: list[Point] = []
    """Every level tried, outward."""
    dips: list[tuple[float, float]] = []
    """Failing stretches with survival beyond them. Like `islands`, measured but not certified."""
    islands: list[tuple[float, float]] = []
    region: dict[str, Any] | None = None
    """The claim that `holds_at` supports, as a card would state it."""
    note: str = ""
    counterexample: Counterexample | None = None

    def distance(self, level: float) -> float:
        """How far outward a level lies."""
        return (level - self.origin) * (1 if self.limit >= self.origin else -1)

    @property
    def judged(self) -> list[Point]:
        """The curve up to the first clipped level."""
        return list(takewhile(lambda point: not point.tally.clipped, self.curve))

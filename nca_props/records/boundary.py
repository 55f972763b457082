"""What was found along one ray."""

from typing import Any, Literal, TypeAlias

from nca_props.records.axis import Side
from nca_props.records.finding import Counterexample, Name, Picture, Record, Setting, Tally


class Point(Record):
    level: float
    setting: Setting
    tally: Tally
    picture: Picture | None = None
    """The end of this level's median trial by error. Only the levels beside the edge have one."""


BoundaryStatus: TypeAlias = Literal[
    "bracketed", "no failure", "fails at once", "undecided", "swept", "blocked", "not applicable"
]


class Estimate(Record):
    """A best guess, and its 95% interval. An end that is None lies past the range searched."""

    value: float | None
    low: float | None
    high: float | None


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
    """Mean survival over the range searched."""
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

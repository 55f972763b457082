"""What a run found. Findings travel from workers as JSON, and make up report.json."""

import math
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from nca_props.records.axis import Side

Measure: TypeAlias = Annotated[float | None, AfterValidator(lambda x: x if x is None or math.isfinite(x) else None)]
"""None where it was not measured or not finite: JSON has no NaN."""

Name: TypeAlias = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]*$")]
"""Safe as a file name and as an HTML id, whoever wrote the file it was read from."""

Picture: TypeAlias = Annotated[str, StringConstraints(pattern=r"^data:image/(png|webp);base64,[A-Za-z0-9+/=]+$")]
"""One pixel a cell, on white."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Setting(Record):
    """A condition as `--set` takes it, and where it lies relative to the training distribution."""

    settings: dict[str, str]
    held_out: list[str] = []
    unknown: list[str] = []
    """Shifted axes whose training range the card does not give."""

    @property
    def text(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.settings.items())

    @property
    def held_out_text(self) -> str:
        unknown = [f"unknown ({', '.join(self.unknown)})"] if self.unknown else []
        return ", ".join([*self.held_out, *unknown]) or "none"


class Tally(Record):
    """The trials of one condition. Errors, the loss and the recovery time are medians."""

    trials: int
    survived: int
    interval: tuple[float, float]
    """The exact 95% interval of the survival probability."""
    error: Measure = None
    error_low: Measure = None
    """The 10% quantile; `error_high` is the 90%."""
    error_high: Measure = None
    final_loss: Measure = None
    recovery_time: Measure = None
    failure: str | None = None
    """The commonest kind."""
    clipped: bool = False


class Still(Record):
    label: str
    picture: Picture


class Film(Record):
    """One scored trial, run again to be shown."""

    animation: Picture
    stills: list[Still]
    steps: list[int]
    errors: list[Measure]
    """The error at each of `steps`."""
    shocks: list[int] = []


class Counterexample(Record):
    name: Name
    description: str
    setting: Setting
    rng: int
    failure: str
    error: Measure
    confirmation: Tally
    """Fresh trials of the same condition."""
    minimal: bool = True
    """False if the budget ended the shrinking, or a smaller case did not hold up."""
    film: Film | None = None


class Verdict(Record):
    """The result of one claim. `held` means not falsified, not proved."""

    kind: Literal["verdict"] = "verdict"
    name: Name
    capability: str
    statement: str
    region: dict[str, Any] | None = None
    """As a card would state it. None for a user's own strategy."""
    probability: float
    status: Literal["held", "failed", "blocked", "not applicable"]
    conditions: int = 0
    trials: int = 0
    note: str = ""
    counterexample: Counterexample | None = None
    built_in: bool = False
    """It is claimed of every model, whatever the card says."""
    replayed: bool = False
    """This is the verdict on a counterexample that an earlier run saved."""

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "blocked")


class Row(Record):
    """One line of the generalization matrix."""

    label: str
    setting: Setting
    tally: Tally
    status: Literal["measured", "clipped", "blocked", "not applicable"] = "measured"
    note: str = ""


class Rows(Record):
    kind: Literal["rows"] = "rows"
    name: Name
    rows: list[Row]


class Point(Record):
    level: float
    setting: Setting
    tally: Tally
    picture: Picture | None = None
    """The end of this level's median trial by error. Only the levels beside the edge have one."""


BoundaryStatus: TypeAlias = Literal[
    "bracketed", "no failure", "fails at once", "undecided", "swept", "blocked", "not applicable"
]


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


class Cell(Record):
    x: float
    y: float
    trials: int
    survived: int
    clipped: bool = False


class Map(Record):
    kind: Literal["map"] = "map"
    name: Name
    title: str
    x_title: str
    y_title: str
    spatial: bool = False
    """Both coordinates are cells from the training seed, y down."""
    cells: list[Cell] = []
    trials: int = 0
    note: str = ""


class Combination(Record):
    """A condition that fails though each of its parts, measured in `alone`, holds."""

    counterexample: Counterexample
    alone: list[Row]


class Hunt(Record):
    """A guided search inside the region where each axis holds alone."""

    kind: Literal["hunt"] = "hunt"
    name: Name
    title: str
    goal: Literal["interaction", "weak spot"]
    searched: str
    trials: int = 0
    found: list[Combination] = []
    """The most telling first."""
    note: str = ""


Finding: TypeAlias = Annotated[Verdict | Rows | Boundary | Map | Hunt, Field(discriminator="kind")]

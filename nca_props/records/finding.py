"""What a run found. Findings travel from workers as JSON, and make up report.json."""

import math
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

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
    """The trials of one condition. `error` and the task's other measures are medians."""

    trials: int
    survived: int
    interval: tuple[float, float]
    """The exact 95% interval of the survival probability."""
    error: Measure = None
    error_low: Measure = None
    """The 10% quantile; `error_high` is the 90%."""
    error_high: Measure = None
    measures: dict[str, Measure] = {}
    """Each is an attribute too."""
    failure: str | None = None
    """The commonest kind."""
    failures: dict[str, int] = {}
    """How many trials failed in each way."""
    samples: int | None = None
    """How many distinct samples the trials ran on, if the task has a data set."""
    clipped: bool = False

    def __getattr__(self, name: str) -> Any:
        measures = self.__dict__.get("measures", {})
        return measures[name] if name in measures else super().__getattr__(name)  # type: ignore[misc]


class Breach(Record):
    """A criterion that a trial did not meet, at its worst among the steps that are judged."""

    measure: str
    value: Measure
    limit: float
    at_least: bool = False
    """The limit is a floor, not a ceiling."""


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


class Placed(Record):
    """A counterexample's own placement or maze, written out, and fresh trials of that very one."""

    setting: Setting
    tally: Tally


class Counterexample(Record):
    name: Name
    description: str
    setting: Setting
    rng: int
    failure: str
    error: Measure
    breach: Breach | None = None
    confirmation: Tally
    """Fresh trials of the same condition. Each draws its own placement, if the condition leaves that to the rng."""
    placed: Placed | None = None
    minimal: bool = True
    """False if the budget ended the shrinking, or a smaller case did not hold up."""
    film: Film | None = None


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
    parts: dict[str, float] = {}
    """The level of each ray that takes part."""
    uncertified: list[str] = []
    """Those of the rays that the envelope does not certify so far out."""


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

"""The stored formats: report.json and a counterexample's file."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from nca_props.records.boundary import Boundary, Estimate, Statistic
from nca_props.records.definitions import CODE, differences
from nca_props.records.errors import InputError
from nca_props.records.finding import Counterexample, Hunt, Map, Picture, Record, Row, Rows
from nca_props.records.verdict import Verdict

Finding: TypeAlias = Annotated[Verdict | Rows | Boundary | Map | Hunt, Field(discriminator="kind")]


class Term(Record):
    """An axis or a measure, as a reader needs it explained."""

    title: str
    meaning: str = ""
    """One sentence."""
    unit: str = ""
    percent: bool = False
    """It is a share, which prose and figures write as a percentage. `--set` and the tables keep it from 0 to 1."""


class Vocabulary(Record):
    """The task's own words. A report explains these and uses no others."""

    survival: str = ""
    """When a trial survives, in one sentence."""
    measures: dict[str, Term] = {}
    """`error`, and then those of a tally that are worth a column."""
    axes: dict[str, Term] = {}
    failures: dict[str, str] = {}
    """What each kind of failure means. `clipped` is among them only if the task can clip."""


class Header(Record):
    """What was tested, and under which definitions."""

    name: str
    source: str
    """A bundled name, or the checkpoint's path: absolute in memory, and from the file's own folder when stored."""
    bundled: bool = False
    task: str
    hashes: dict[str, str]
    """SHA-256 of the checkpoint, target and card."""
    card: dict[str, Any]
    """Every field as it was used, whether written, inferred or assumed."""
    origins: dict[str, str] = {}
    """read, inferred, ambiguous or assumed, for each field that the card did not state."""
    notes: list[str] = []
    module: str | None = None
    """The name of the user's own code, if any took part. It is shown and never imported."""
    target: str | None = None
    """The target's array, so that a counterexample needs only its checkpoint."""
    target_picture: Picture | None = None
    definitions: dict[str, Any]
    """Two reports can be compared only if these are equal."""
    threshold: float
    probability: float
    capabilities: dict[str, str]
    """Titles by key, in reading order."""
    vocabulary: Vocabulary = Vocabulary()
    training_step: int | None = None
    profile: str
    rng: int
    engine: str
    versions: dict[str, str]


def require_comparable(old: Header, new: Header) -> None:
    for key in differences(old.definitions, new.definitions):
        before, now = old.definitions.get(key), new.definitions.get(key)
        detail = f"the {key} differs" if key.startswith(CODE) else f"{key} is {before} in one and {now} in the other"
        detail = "their targets differ" if key == "target" else detail
        raise InputError(f"The reports of {old.name} and {new.name} are incomparable: {detail}.")


ChangeStatus: TypeAlias = Literal["lost", "gained", "same", "unclear", "vanished", "new"]


class Change(Record):
    """How a boundary, a claim or a row of the matrix compares with a baseline's.

    same: no sign of a loss, and a large one would have been seen. unclear: the trials could not tell.
    vanished: the baseline tested it, and this run should have but did not.
    """

    kind: Literal["boundary", "claim", "row"] = "boundary"
    name: str
    title: str
    axis: str = ""
    status: ChangeStatus
    old: tuple[float | None, float | None] = (None, None)
    """holds_at and fails_at."""
    new: tuple[float | None, float | None] = (None, None)
    measure: Statistic | None = None
    """The one that showed the move, or else `halfway`. `before` and `now` are its values."""
    before: Estimate | None = None
    now: Estimate | None = None
    share_lost: float | None = None
    """Of the area under the curve, to rank losses by. 1 is a total loss, and a gain is negative."""
    detectable: float | None = None
    """About how far inward, in the axis's units, the curve must move to be flagged nine times in ten."""
    note: str = ""


class Report(Record):
    format: Literal[2] = 2
    header: Header
    partial: bool = False
    """Only some of the properties were selected."""
    missing: list[str] = []
    """Selected tests that crashed, were interrupted or never ran."""
    failed_tests: list[str] = []
    """The user's own tests that failed on an assertion of their own."""
    verdicts: list[Verdict] = []
    matrix: list[Row] = []
    boundaries: list[Boundary] = []
    hunts: list[Hunt] = []
    maps: list[Map] = []
    changes: list[Change] = []
    baseline: str = ""
    """What `changes` are against, if anything."""

    @property
    def counterexamples(self) -> list[Counterexample]:
        found = [verdict.counterexample for verdict in self.verdicts if verdict.failed]
        found += [combination.counterexample for hunt in self.hunts for combination in hunt.found]
        found += [boundary.counterexample for boundary in self.boundaries]
        return [counterexample for counterexample in found if counterexample]

    @property
    def trials(self) -> int:
        parts: list[Verdict | Boundary | Hunt | Map] = [*self.verdicts, *self.boundaries, *self.hunts, *self.maps]
        return sum(part.trials for part in parts) + sum(row.tally.trials for row in self.matrix)

    @property
    def gate_exit_code(self) -> int:
        """The comparison alone: 1 if anything was lost, 3 if something vanished or nothing could be compared.

        What is unclear passes: an unchanged model has such curves too, and must pass.
        """
        statuses = {change.status for change in self.changes}
        if "lost" in statuses:
            return 1
        return 3 if "vanished" in statuses or (self.baseline and (self.missing or statuses <= {"new"})) else 0

    @property
    def exit_code(self) -> int:
        """0 held, 1 a claim failed or something was lost against the baseline, 3 incomplete or undecided."""
        if self.failed_tests or self.gate_exit_code == 1 or any(verdict.failed for verdict in self.verdicts):
            return 1
        undecided = any(verdict.status == "undecided" for verdict in self.verdicts)
        return 3 if self.missing or undecided else self.gate_exit_code


class SavedCounterexample(Record):
    format: Literal[2] = 2
    header: Header
    counterexample: Counterexample
    claim: Verdict | None = None
    """The claim that it falsified. None if it marks a boundary."""

"""What the harness needs of a task."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from nca_props.records.condition import Case, Condition
from nca_props.records.finding import Film
from nca_props.records.outcome import Outcome
from nca_props.records.plan import Claim, Control, MapGrid, MatrixGroup, Placement
from nca_props.records.space import Space


class Runner(Protocol):
    space: Space
    capabilities: Mapping[str, str]
    """Titles by key, in reading order."""
    threshold: float
    definitions: dict[str, Any]
    """All that decides what a level and a survival mean, as JSON. Nothing about the weights."""
    engine_name: str
    batch: int
    """How many cases it would rather evaluate at once."""

    def evaluate(self, cases: Sequence[Case], states: bool = False) -> list[Outcome]:
        """With `states`, each outcome has its last state."""

    def trajectory(self, case: Case) -> Iterator[Any]:
        """Every state [C, *grid] of a trial, the first included."""

    def pinned(self, case: Case) -> Condition:
        """The case's condition, with the placement that its rng drew written out."""

    def claims(self) -> list[Claim]:
        """The card's claims or else the defaults. The first is the training condition."""

    def controls(self, condition: Condition) -> list[Control]:
        """What must hold before this condition can be blamed for a failure."""

    def matrix(self) -> list[MatrixGroup]: ...

    def maps(self) -> list[MapGrid]: ...

    def placements(self) -> list[Placement]: ...

    def combinable(self) -> list[str]:
        """The rays to try together. Each is paired with those after it."""

    def describe(self, case: Case) -> str:
        """The case in a few plain words."""

    def film(self, case: Case) -> Film: ...

    def still(self, case: Case) -> str:
        """A Picture of the trial's end."""

    def target_picture(self) -> str | None: ...

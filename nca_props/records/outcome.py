"""What one trial measured."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from nca_props.records.condition import Case


@dataclass(frozen=True)
class Outcome:
    survived: bool
    error: float
    final_loss: float = 0.0
    recovery_time: int | None = None
    failure: str | None = None
    clipped: bool = False
    """The condition leaves too little of the job to judge, so surviving it shows nothing."""
    strain: float = 0.0
    """A finite score that rises smoothly toward failure. It guides searches and decides nothing."""
    cost: int = 1
    """Cell updates, counted as if nothing were cached, so that budgets run out at the same trial in every process."""
    measures: Mapping[str, float] = field(default_factory=dict)

    @property
    def holds(self) -> bool:
        return self.survived and not self.clipped


Evaluate: TypeAlias = Callable[[Sequence[Case]], list[Outcome]]

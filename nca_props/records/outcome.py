"""What one trial measured."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from nca_props.records.condition import Case
from nca_props.records.finding import Breach


@dataclass(frozen=True)
class Outcome:
    survived: bool
    error: float
    """The task's first criterion. 0 is perfect."""
    failure: str | None = None
    breach: Breach | None = None
    """The criterion that it failed, if a measure was at fault."""
    least_threshold: float = math.nan
    """The lowest threshold on `error` that it would have survived. Infinite if it fails whatever the threshold."""
    clipped: bool = False
    """The condition leaves too little of the job to judge, so surviving it shows nothing."""
    repeated: bool = False
    """The condition could not have mattered: this is the training trial of the same rng, which met no wall."""
    sample: int | None = None
    """Which sample of the task's data set it ran on."""
    strain: float = 0.0
    """A finite score that rises smoothly toward failure. It guides searches and decides nothing."""
    cost: int = 1
    """Cell updates, counted as if nothing were cached, so that budgets run out at the same trial in every process."""
    measures: Mapping[str, float | None] = field(default_factory=dict)
    """The task's other measures, at the last step. Each is an attribute too."""
    state: Any = field(default=None, repr=False, compare=False)
    """The last state as an array [C, *grid]. Searches leave it out, as they keep thousands of outcomes."""

    @property
    def holds(self) -> bool:
        return self.survived and not self.clipped

    def __getattr__(self, name: str) -> Any:
        if name not in (measures := self.__dict__.get("measures", {})):
            raise AttributeError(f"A trial has no {name}. Its task measures: {', '.join(['error', *measures])}.")
        return measures[name]


Evaluate: TypeAlias = Callable[[Sequence[Case]], list[Outcome]]

"""A trial so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance
from nca_props.model.arrays import Floats, Mask

Measures: TypeAlias = Mapping[str, Floats]
"""By name, a value for each of some steps in a row."""
Box: TypeAlias = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Progress:
    """It keeps only its last few measures, so that its size does not grow with the steps."""

    state: Patch
    steps: int = 0
    since_shock: int = 0
    streak: int = 0
    """How many steps in a row have met the criteria."""
    longest: int = 0
    """The longest streak since the shock."""
    recent: Measures = field(default_factory=dict)
    finite: bool = True
    cost: int = 0
    reach: Box | None = None
    """Around every cell that a step has read or written, if the engine tells."""

    def after(self, advance: Advance, steps: int) -> "Progress":
        if not advance.finite:
            return replace(self, finite=False, cost=self.cost + advance.cost)
        reach = advance.reach if not self.steps else self.reach and advance.reach and _around(self.reach, advance.reach)
        taken, since, cost = self.steps + steps, self.since_shock + steps, self.cost + advance.cost
        return Progress(advance.state, taken, since, self.streak, self.longest, self.recent, True, cost, reach)

    def judged(self, measures: Measures, met: Mask, kept: int) -> "Progress":
        """With the measures of the steps just taken, of which the last `kept` are remembered."""
        streaks = np.diff(np.flatnonzero(~met), prepend=-1 - self.streak, append=len(met)) - 1
        recent = {name: np.append(self.recent.get(name, ()), each[-kept:])[-kept:] for name, each in measures.items()}
        return replace(self, streak=int(streaks[-1]), longest=max(self.longest, int(streaks.max())), recent=recent)

    def unjudged(self) -> "Progress":
        return replace(self, streak=0, recent={})

    def shocked(self, state: Patch) -> "Progress":
        return replace(self, state=state, since_shock=0, streak=0, longest=0, recent={})

    def survived(self, hold_steps: int) -> bool:
        return self.finite and self.streak >= min(hold_steps, self.since_shock)

    def moved(self, down: int, right: int) -> "Progress":
        state = Patch(self.state.cells, self.state.top + down, self.state.left + right)
        box = self.reach
        return replace(self, state=state, reach=box and (box[0] + down, box[1] + down, box[2] + right, box[3] + right))


def _around(one: Box, other: Box) -> Box:
    return min(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), max(one[3], other[3])

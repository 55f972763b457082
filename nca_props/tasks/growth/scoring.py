"""How near a state is to the target."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.model.arrays import Floats, Mask
from nca_props.runner.task import Criterion
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Goal


@dataclass(frozen=True, eq=False)
class Scores:
    """`error`, `detail` if the target has markings to speak of, and `wound_error` if a wound took any of it."""

    card: GrowthCard
    goal: Goal
    wound: Mask | None = None

    @cached_property
    def criteria(self) -> Mapping[str, Criterion]:
        """All but that on the wound, which depends on the trial."""
        card, goal = self.card, self.goal
        marked = goal.marking_energy and goal.marking_energy >= card.min_markings * goal.energy
        return {"error": Criterion(at_most=card.threshold)} | (
            {"detail": Criterion(at_least=card.min_detail)} if marked else {}
        )

    @cached_property
    def wound_energy(self) -> float:
        goal = self.goal
        return 0.0 if self.wound is None else float((goal.rgba[self.wound[goal.rows, goal.columns]] ** 2).sum())

    def of_sums(self, sums: Floats) -> dict[str, Floats]:
        """From an engine's [steps, 3] sums."""
        goal = self.goal
        # A state can be finite though its square is not.
        excess, markings, in_wound = np.where(np.isfinite(sums), sums, np.inf).T
        measures = {"error": np.maximum(1 + excess / goal.energy, 0) if goal.energy else np.full(len(sums), np.inf)}
        if "detail" in self.criteria:
            measures["detail"] = markings / goal.marking_energy
        if self.wound_energy:
            measures["wound_error"] = np.maximum(1 + in_wound / self.wound_energy, 0)
        return measures

    def of_state(self, state: Patch) -> dict[str, float]:
        rgba, probe = state.cells[..., :4].astype(float), self.goal.probe[state.window]
        excess = (rgba * (rgba - 2 * probe[..., :4])).sum(2)
        in_wound = 0.0 if self.wound is None else excess[self.wound[state.window]].sum()
        sums = np.array([[excess.sum(), (rgba * probe[..., 4:]).sum(), in_wound]])
        return {name: float(values[0]) for name, values in self.of_sums(sums).items()}

    def passes(self, state: Patch) -> bool:
        measures = self.of_state(state)
        return all(limits.admits(measures[name]) for name, limits in self.criteria.items())

"""What every search of one subject shares: its rngs, budgets and controls."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from nca_props.records.condition import Condition, derive_rng
from nca_props.records.profile import Profile
from nca_props.runner.runner import Runner
from nca_props.search.coverage import cover
from nca_props.search.decision import Decision, decide
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import shares

FALSE_ALARMS = 0.01
"""The chance that a run fails any claim that is true."""
LEAST_SHARES = 100
"""The budget is split as if there were this many claims, so that selecting tests does not change their findings."""
SHARED = "claims"
"""Claims and controls draw the same rngs, so that their trials share growth. The budget needs no independence."""
DEAREST_UNIT = 2**18
"""Cell updates. A model whose trials cost more gets fewer for shrinking, which changes no verdict."""


class Obstacle(NamedTuple):
    status: Literal["blocked", "not applicable"]
    note: str


@dataclass(eq=False)
class SearchContext:
    runner: Runner
    probability: float
    profile: Profile
    rng: int
    alpha: float = FALSE_ALARMS / LEAST_SHARES
    """One test's share of the false alarms."""
    _controls: dict[tuple[Condition, float], Decision] = field(default_factory=dict)

    @cached_property
    def unit(self) -> float:
        """What one trial of the training condition costs. The dearest of a few, as one may die early."""
        return max(outcome.cost for outcome in self.sampler("unit").sample([Condition()] * 4))

    @property
    def shrink_budget(self) -> float:
        return self.profile.shrink_budget * min(self.unit, DEAREST_UNIT)

    def rng_for(self, *names: object) -> int:
        return derive_rng(self.rng, *names)

    def sampler(self, *names: object, budget: float | None = None) -> Sampler:
        cell_updates = math.inf if budget is None else budget * self.unit
        return Sampler(self.runner.evaluate, self.rng_for(*names), cell_updates, self.runner.batch)

    def control(self, condition: Condition, probability: float | None = None) -> Decision:
        """Whether a single condition holds. The answer depends on neither the process nor what was asked before."""
        key = condition, probability or self.probability
        if key not in self._controls:
            coverage, examples = cover([condition], {}, 0), self.profile.examples
            self._controls[key] = decide(coverage, self.sampler(SHARED), key[1], shares(self.alpha), examples)
        return self._controls[key]

    def obstacle(self, conditions: Iterable[Condition], probability: float = 1.0) -> Obstacle | None:
        """Why these conditions cannot be judged, if so. Only a control that fails blocks, not an undecided one.

        A claim of a lower `probability` than the card's asks no more than that of its controls.
        """
        conditions = list(dict.fromkeys(conditions))
        if reason := self.runner.space.fixed_because(key for condition in conditions for key in condition):
            return Obstacle("not applicable", f"Not applicable: {reason}.")
        for condition in conditions:
            for control in self.runner.plan.controls(condition):
                if self.control(control.condition, min(probability, self.probability)).failure:
                    return Obstacle("blocked", f"Blocked by {control.name}. {control.advice}")
        return None

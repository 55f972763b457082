"""The sample pool: rollouts that start where earlier ones ended, so that the target becomes a place to stay."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout
from nca_props.model.arrays import Tensors
from nca_props.records.condition import Case, Condition
from nca_props.runner.trial import Trial
from nca_props.runner.wounds import GEOMETRIES, wound
from nca_props.tasks.growth.task import GrowthRunner

WOUNDED_SHARE = 3 / 8


@dataclass(frozen=True)
class Regime:
    pool: int = 0
    """How many states are kept. Without any, each rollout starts from the seed."""
    damage: tuple[str, ...] = ()
    severity: float = 0.0


def fresh_trial(runner: GrowthRunner, condition: Condition, generator: np.random.Generator) -> Trial:
    return runner.trial(Case(condition, int(generator.integers(1 << 48))))


class Pool:
    def __init__(self, runner: GrowthRunner, regime: Regime) -> None:
        self.runner, self.regime = runner, regime
        self.states: dict[int, tuple[Patch, int]] = {}
        """By slot, a state and the steps it has taken. A slot that is not here holds the seed."""

    def draw(self, count: int, steps: int, generator: np.random.Generator) -> dict[Rollout, int]:
        """Rollouts with their slots. The worst state gives way to the seed, and the best few are wounded."""
        trials = [fresh_trial(self.runner, Condition(), generator) for _ in range(count)]
        seed, judge = (trials[0].first_state(), 0), trials[0].judge
        slots = generator.choice(max(self.regime.pool, count), count, replace=False).tolist()
        slots.sort(key=lambda slot: judge.measure(self.states.get(slot, seed)[0])["error"])
        self.states.pop(slots[-1], None)
        drawn = {}
        for rank, (slot, trial) in enumerate(zip(slots, trials, strict=True)):
            state, age = self.states.get(slot, seed)
            if age and self.regime.damage and rank < WOUNDED_SHARE * count:
                state = self._wounded(state, trial, generator)
            drawn[Rollout(trial.world, state, age, steps, Probe(trial.episode.truth.probe))] = slot
        return drawn

    def put_back(self, drawn: dict[Rollout, int], ends: Sequence[Patch]) -> None:
        if self.regime.pool:
            for (rollout, slot), state in zip(drawn.items(), ends, strict=True):
                self.states[slot] = state, rollout.start + rollout.steps

    def memory(self) -> Tensors:
        places = [(slot, state.top, state.left, age) for slot, (state, age) in self.states.items()]
        return {"pool": np.array(places, np.int64)} | {f"pool {slot}": s.cells for slot, (s, _) in self.states.items()}

    def recall(self, memory: Tensors) -> None:
        places = memory["pool"].tolist()
        self.states = {slot: (Patch(memory[f"pool {slot}"], top, left), age) for slot, top, left, age in places}

    def _wounded(self, state: Patch, trial: Trial, generator: np.random.Generator) -> Patch:
        shape = GEOMETRIES[generator.choice(self.regime.damage)]
        # Severity is an area, and it is the wound's width that is drawn evenly.
        severity = self.regime.severity * generator.random() ** 2
        return state.erased(wound(shape, severity, trial.body, trial.world, *trial.placed(0)))

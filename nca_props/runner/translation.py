"""Exact translation invariance: a step of the shifted state must be the shifted step of the state."""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Rollout, World
from nca_props.model.arrays import Floats, Mask
from nca_props.records.finding import Breach
from nca_props.records.outcome import Outcome
from nca_props.runner.judge import Steps
from nca_props.runner.trial import Trial

TOLERANCE = 1e-4
"""Relative to the largest value. Dense convolutions may round differently from one position to another."""
CHANCE = 3
STRIDE = 4
ROOMY_SIDE = 256


def compare_shifted(trial: Trial, shift: tuple[int, ...]) -> Steps[Outcome]:
    """Follow one trial, and every few steps take the same step again with state, seed and draws all shifted.

    Each comparison starts from equal states, so rounding cannot build up. Code that is not known to be one rule for
    every cell is also compared once on a large canvas, with the shift in proportion: its fault may lie far out.
    """
    world, traits, state = trial.world, trial.runner.traits, trial.first_state()
    found = _Comparison(traits.reach, trial.runner.engine.keyed)
    for step in range(0, trial.steps, STRIDE):
        after = yield from found.add(world, state, step, shift)
        onward = after and (yield Rollout(world, after, step + 1, STRIDE - 1))
        # A blow-up is for the other claims to find. The steps before it were compared.
        if not (onward and onward.finite):
            break
        state, found.cost = onward.state, found.cost + onward.cost
    times = ROOMY_SIDE // max(world.canvas)
    if times > 1 and not traits.local and "canvas" in trial.values and "canvas" not in traits.fixed:
        down, right = margins = [(times - 1) * size // 2 for size in world.canvas]
        seed = tuple(at + by for at, by in zip(world.seed, margins, strict=True))
        roomy = replace(world, canvas=tuple(times * size for size in world.canvas), seed=seed)
        state = Patch(state.cells, state.top + down, state.left + right)
        yield from found.add(roomy, state, trial.steps, tuple(times * by for by in shift))
    excess = float((found.by_shift - CHANCE * found.by_chance).max().clip(0))
    if excess <= TOLERANCE:
        return Outcome(True, excess, clipped=not found.seen, cost=max(found.cost, 1))
    breach = Breach(measure="difference after the shift", value=excess, limit=TOLERANCE)
    return Outcome(False, excess, "position-dependent", breach, np.inf, cost=found.cost)


@dataclass
class _Comparison:
    reach: int
    coupled: bool
    """If draws cannot be coupled, a step is also taken on another rng, and a shift must not do much more than that."""
    by_shift: Floats = field(default_factory=lambda: np.zeros(2))
    by_chance: Floats = field(default_factory=lambda: np.zeros(2))
    seen: bool = False
    cost: int = 0

    def add(self, world: World, state: Patch, step: int, shift: tuple[int, ...]) -> Steps[Patch | None]:
        """Returns the state after the step, unless it is not finite."""
        canvas, sides = world.canvas, tuple(range(len(shift)))
        seed = tuple((at + by) % size for at, by, size in zip(world.seed, shift, canvas, strict=True))
        before = state.on(canvas)
        here = yield Rollout(world, state, step, 1)
        there = yield Rollout(replace(world, seed=seed), Patch(np.roll(before, shift, sides)).trimmed(), step, 1)
        again = here if self.coupled else (yield Rollout(replace(world, rng=world.rng + 1), state, step, 1))
        self.cost += here.cost + there.cost
        if not (here.finite and there.finite and again.finite):
            return None
        inner = reduce(np.logical_and.outer, map(self._clear_of_walls, canvas, shift))
        after, shifted = here.state.on(canvas)[inner], np.roll(there.state.on(canvas), np.negative(shift), sides)
        self.seen |= bool(after.any())
        self.by_shift = np.maximum(self.by_shift, self._gaps(before[inner], after, shifted[inner]))
        if not self.coupled:
            self.by_chance = np.maximum(self.by_chance, self._gaps(before[inner], after, again.state.on(canvas)[inner]))
        return here.state

    def _gaps(self, before: Floats, one: Floats, other: Floats) -> Floats:
        """The largest relative difference of two steps [cells, C]: in the cells, and the values, that both updated."""
        changed = (one != before, other != before)
        cells = self.coupled or np.all([part.any(1, keepdims=True) for part in (*changed, one, other)], 0)
        gaps = abs(one - other) * cells / abs(one).max(initial=1)
        return np.array([gaps.max(initial=0), (gaps * changed[0] * changed[1]).max(initial=0)])

    def _clear_of_walls(self, size: int, shift: int) -> Mask:
        """The rows (or columns) that no wall can reach in one step, before the shift or after it."""
        at = np.arange(size)
        return (np.minimum(at, at + shift) >= self.reach) & (np.maximum(at, at + shift) < size - self.reach)

"""Exact translation invariance: a step of the shifted state must be the shifted step of the state."""

from dataclasses import replace

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout
from nca_props.records.outcome import Outcome
from nca_props.tasks.growth.trial import Steps, Trial

TOLERANCE = 1e-4
"""Relative to the largest value. Dense convolutions may round differently from one position to another."""
WALL_REACH = 2
STRIDE = 4


def compare_shifted(trial: Trial, shift: tuple[int, int], coupled: bool) -> Steps[Outcome]:
    """Follow one growth, and every few steps take the same step again with state, seed and masks all shifted.

    Each comparison starts from equal states, so rounding cannot build up. Where masks cannot be `coupled`, only the
    values that changed in both steps are compared.
    """
    world, canvas, probe = trial.world, trial.world.canvas, Probe(trial.goal.probe)
    seed = (world.seed[0] + shift[0]) % canvas[0], (world.seed[1] + shift[1]) % canvas[1]
    rows, columns = (_clear_of_walls(size, by) for size, by in zip(canvas, shift, strict=True))
    compared = np.outer(rows, columns)
    state, worst, cost, seen = trial.seed_state(), 0.0, 0, False
    for step in range(0, trial.values["steps"], STRIDE):
        before = state.on(canvas)
        moved = Patch(np.roll(before, shift, (0, 1))).trimmed()
        here = yield Rollout(world, state, step, 1, probe)
        there = yield Rollout(replace(world, seed=seed), moved, step, 1, probe)
        onward = yield Rollout(world, here.state, step + 1, STRIDE - 1, probe)
        cost += here.cost + there.cost + onward.cost
        if not (here.finite and there.finite and onward.finite):
            return Outcome(False, np.inf, failure="non-finite", cost=cost)
        a, b = here.state.on(canvas), np.roll(there.state.on(canvas), (-shift[0], -shift[1]), (0, 1))
        usable = compared[..., None] & (coupled or (a != before) & (b != before) & (a != 0) & (b != 0))
        seen |= bool((usable & ((a != 0) | (b != 0))).any())
        worst = max(worst, float((abs(a - b) * usable).max() / max(abs(a).max(), 1)))
        state = onward.state
    same = worst <= TOLERANCE
    return Outcome(same, worst, failure=None if same else "position-dependent", clipped=not seen, cost=max(cost, 1))


def _clear_of_walls(size: int, shift: int) -> np.ndarray:
    """The rows (or columns) that no wall can reach in one step, before the shift or after it."""
    at = np.arange(size)
    return (np.minimum(at, at + shift) >= WALL_REACH) & (np.maximum(at, at + shift) < size - WALL_REACH)

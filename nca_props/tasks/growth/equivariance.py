"""Exact translation invariance: a step of the shifted state must be the shifted step of the state."""

from dataclasses import replace

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout
from nca_props.model.arrays import Floats, Mask
from nca_props.records.outcome import Outcome
from nca_props.tasks.growth.trial import Steps, Trial

TOLERANCE = 1e-4
"""Relative to the largest value. Dense convolutions may round differently from one position to another."""
CHANCE = 3
WALL_REACH = 2
STRIDE = 4


def compare_shifted(trial: Trial, shift: tuple[int, int], coupled: bool) -> Steps[Outcome]:
    """Follow one growth, and every few steps take the same step again with state, seed and masks all shifted.

    Each comparison starts from equal states, so rounding cannot build up. Where masks cannot be `coupled`, the step is
    also taken unshifted on another rng, and the shift must not change it by much more than that does.
    """
    world, canvas, probe = trial.world, trial.world.canvas, Probe(trial.goal.probe)
    seed = (world.seed[0] + shift[0]) % canvas[0], (world.seed[1] + shift[1]) % canvas[1]
    rows, columns = (_clear_of_walls(size, by) for size, by in zip(canvas, shift, strict=True))
    inner = np.outer(rows, columns)
    state, by_shift, by_chance, cost, seen = trial.seed_state(), np.zeros(2), np.zeros(2), 0, False
    for step in range(0, trial.values["steps"], STRIDE):
        before = state.on(canvas)
        seen |= bool(before[inner].any())
        moved = Patch(np.roll(before, shift, (0, 1))).trimmed()
        here = yield Rollout(world, state, step, 1, probe)
        there = yield Rollout(replace(world, seed=seed), moved, step, 1, probe)
        again = here if coupled else (yield Rollout(replace(world, rng=world.rng + 1), state, step, 1, probe))
        onward = yield Rollout(world, here.state, step + 1, STRIDE - 1, probe)
        cost += here.cost + there.cost + onward.cost
        if not (here.finite and there.finite and again.finite and onward.finite):
            # A blow-up is for the other claims to find. The steps before it were compared.
            break
        after, shifted = here.state.on(canvas), np.roll(there.state.on(canvas), (-shift[0], -shift[1]), (0, 1))
        by_shift = np.maximum(by_shift, _gaps(before[inner], after[inner], shifted[inner], coupled))
        by_chance = np.maximum(by_chance, _gaps(before[inner], after[inner], again.state.on(canvas)[inner], coupled))
        state = onward.state
    excess = float((by_shift - CHANCE * by_chance).max().clip(0))
    same = excess <= TOLERANCE
    return Outcome(same, excess, failure=None if same else "position-dependent", clipped=not seen, cost=max(cost, 1))


def _gaps(before: Floats, one: Floats, other: Floats, coupled: bool) -> Floats:
    """The largest relative difference of two steps [cells, C]: in the cells, and in the values, that both updated."""
    changed = (one != before, other != before)
    cells = coupled or np.all([part.any(1, keepdims=True) for part in (*changed, one, other)], 0)
    gaps = abs(one - other) * cells / abs(one).max(initial=1)
    return np.array([gaps.max(initial=0), (gaps * changed[0] * changed[1]).max(initial=0)])


def _clear_of_walls(size: int, shift: int) -> Mask:
    """The rows (or columns) that no wall can reach in one step, before the shift or after it."""
    at = np.arange(size)
    return (np.minimum(at, at + shift) >= WALL_REACH) & (np.maximum(at, at + shift) < size - WALL_REACH)

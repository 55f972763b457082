"""Keyed noise, at any rank. It leaves a task's input channels alone."""

from functools import reduce
from itertools import chain, repeat

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import World
from nca_props.model.arrays import Floats, Mask
from nca_props.runner.task import Task


def gaussian(
    state: Patch, sigma: float, world: World, purpose: str, step: int, task: Task, everywhere: bool = False
) -> Patch:
    """On the living cells, or on all."""

    def drawn(cells: Mask, *corner: int) -> Floats:
        # Each cell's place from the seed, with the dimensions before the last hashed into one.
        places = zip(world.offsets, np.nonzero(cells), chain(corner, repeat(0)), strict=False)
        *leading, last = (along[at + by] for along, at, by in places)
        rows, key = reduce(keyed.absorb, leading) if leading else 0 * last, keyed.key_for(world.rng, purpose)
        normal: Floats = keyed.gaussians(key, step, rows, last, task.channels - task.inputs)
        return np.float32(sigma) * normal

    if everywhere or not task.life:
        return state.plus(drawn(np.ones(world.canvas, bool)).reshape(*world.canvas, -1))
    state, cells = _living(state, world, *task.life)
    state.cells[..., task.inputs :][cells] += drawn(cells, state.top, state.left)
    return state


def uniform(state: Patch, width: float, world: World, task: Task) -> Patch:
    """From -width / 2 to width / 2, on every cell."""
    cells = reduce(keyed.absorb, world.positions, keyed.at_step(keyed.key_for(world.rng, "seed noise"), 0))
    shares = [np.float32(keyed.absorb(cells, channel) / keyed.RANGE) for channel in range(task.inputs, task.channels)]
    return state.plus(width * (np.stack(shares, -1) - 0.5))


def _living(state: Patch, world: World, channel: int, threshold: float) -> tuple[Patch, Mask]:
    """A copy of the state, and the cells of it that exceed the threshold or have a neighbour that does."""
    spare = [min(span.start, size - span.stop) for span, size in zip(state.window, world.canvas, strict=False)]
    inside = len(world.canvas) == 2 and min(spare) > 0
    if inside:
        # Clear of the walls, the work need not grow with the canvas.
        size = state.cells.shape[0] + 2, state.cells.shape[1] + 2
        state = Patch(Patch(state.cells, 1, 1).on(size), state.top - 1, state.left - 1)
    else:
        state = Patch(state.on(world.canvas))
    hot = state.cells[..., channel] > threshold
    hot = np.pad(hot, 1, "wrap" if world.padding == "circular" and not inside else "constant")
    for _ in world.canvas:
        hot = np.moveaxis(hot[:-2] | hot[1:-1] | hot[2:], 0, -1)
    return state, hot

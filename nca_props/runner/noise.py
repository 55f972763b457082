"""Keyed noise, at any rank. It leaves a task's input channels alone."""

from functools import reduce

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import World
from nca_props.model.arrays import Ints, Mask
from nca_props.runner.task import Task


def gaussian(
    state: Patch, sigma: float, world: World, purpose: str, step: int, task: Task, everywhere: bool = False
) -> Patch:
    """On the living cells, or on all."""
    if everywhere or not task.life:
        state, cells = Patch(state.on(world.canvas)), np.ones(world.canvas, bool)
    else:
        state, cells = _living(state, world, *task.life)
    rows, columns = _positions(state, cells, world)
    noise = keyed.gaussians(keyed.key_for(world.rng, purpose), step, rows, columns, state.cells.shape[-1] - task.inputs)
    state.cells[..., task.inputs :][cells] += np.float32(sigma) * noise
    return state


def uniform(state: Patch, width: float, world: World, inputs: int) -> Patch:
    """From -width / 2 to width / 2, on every cell."""
    whole = Patch(state.on(world.canvas))
    cells = reduce(keyed.absorb, world.positions, keyed.at_step(keyed.key_for(world.rng, "seed noise"), 0))
    for channel in range(inputs, whole.cells.shape[-1]):
        whole.cells[..., channel] += width * (keyed.absorb(cells, channel) / keyed.RANGE - 0.5)
    return whole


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


def _positions(state: Patch, cells: Mask, world: World) -> tuple[Ints, Ints]:
    """Two numbers for each cell's place from the seed. Dimensions before the last are hashed into the first."""
    corner = (state.top, state.left, *[0] * len(world.canvas))
    *leading, last = (along[at + by] for along, at, by in zip(world.offsets, np.nonzero(cells), corner, strict=False))
    return reduce(keyed.absorb, leading) if leading else 0 * last, last

"""Keyed Gaussian noise, on every cell or on the living ones."""

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import World
from nca_props.model.arrays import Mask
from nca_props.model.rule import ALPHA


def everywhere(state: Patch, sigma: float, world: World, step: int) -> Patch:
    return _added(Patch(state.on(world.canvas)), np.ones(world.canvas, bool), sigma, world, "noise", step)


def on_living(state: Patch, sigma: float, world: World, step: int, threshold: float, purpose: str) -> Patch:
    """A cell is living if alpha exceeds the threshold anywhere in its 3x3 neighbourhood."""
    (height, width), (rows, columns) = world.canvas, state.window
    inside = min(rows.start, columns.start, height - rows.stop, width - columns.stop) > 0
    if inside:
        # Clear of the walls, the work need not grow with the canvas.
        size = state.cells.shape[0] + 2, state.cells.shape[1] + 2
        state = Patch(Patch(state.cells, 1, 1).on(size), state.top - 1, state.left - 1)
    else:
        state = Patch(state.on(world.canvas))
    hot = state.cells[..., ALPHA] > threshold
    hot = np.pad(hot, 1, "wrap" if world.padding == "circular" and not inside else "constant")
    hot = hot[:-2] | hot[1:-1] | hot[2:]
    return _added(state, hot[:, :-2] | hot[:, 1:-1] | hot[:, 2:], sigma, world, purpose, step)


def _added(copy: Patch, cells: Mask, sigma: float, world: World, purpose: str, step: int) -> Patch:
    rows, columns = np.nonzero(cells)
    offsets = world.offsets[0][rows + copy.top], world.offsets[1][columns + copy.left]
    noise = keyed.gaussians(keyed.key_for(world.rng, purpose), step, *offsets, copy.cells.shape[2])
    copy.cells[cells] += np.float32(sigma) * noise
    return copy

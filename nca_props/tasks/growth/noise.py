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
    whole = Patch(state.on(world.canvas))
    hot = np.pad(whole.cells[..., ALPHA] > threshold, 1, "wrap" if world.padding == "circular" else "constant")
    hot = hot[:-2] | hot[1:-1] | hot[2:]
    return _added(whole, hot[:, :-2] | hot[:, 1:-1] | hot[:, 2:], sigma, world, purpose, step)


def _added(whole: Patch, cells: Mask, sigma: float, world: World, purpose: str, step: int) -> Patch:
    rows, columns = np.nonzero(cells)
    key, channels = keyed.key_for(world.rng, purpose), whole.cells.shape[2]
    noise = keyed.gaussians(key, step, world.offsets[0][rows], world.offsets[1][columns], channels)
    whole.cells[rows, columns] += np.float32(sigma) * noise
    return whole

"""Keyed draws for a batch, made on its device so that no step waits for the host."""

import math
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from nca_props.engine import keyed
from nca_props.engine.rollout import World


class KeyedDraws:
    """The draws of worlds with one canvas and fire rate. Set `step` to move on.

    Fire masks are made for `ahead` steps at once, since it is the number of operations that costs, not their size.
    """

    def __init__(self, worlds: Sequence[World], device: str = "cpu", step: int = 0, ahead: int = 1) -> None:
        self.rngs, self.step = [world.rng for world in worlds], step
        self._device, self._cutoff, self._ones = device, keyed.cutoff(worlds[0].fire_rate), [1] * len(worlds[0].canvas)
        self._positions = [
            self._sent(np.stack(np.broadcast_arrays(*along))[:, None])
            for along in zip(*(world.positions for world in worlds), strict=True)
        ]
        self._keys: dict[str, Any] = {}
        self._masks: dict[int, Tensor] = {}
        self._ahead = ahead
        self._absorb = _fused_absorb() if device == "cpu" else keyed.absorb

    def fires(self) -> Tensor:
        if self.step not in self._masks:
            steps = self.step + self._count(self._ahead).reshape(-1, 1, 1, *self._ones)
            self._masks = dict(enumerate(torch.as_tensor(self._cells("fire", steps) < self._cutoff), self.step))
        return self._masks[self.step]

    def uniform(self, number: int, width: int = 1) -> Tensor:
        hashes = self._channels(keyed.draw_name(number), width)
        return torch.as_tensor(hashes >> keyed.SPARE_BITS).float() * keyed.UNIT

    def normal(self, number: int, width: int = 1) -> Tensor:
        """The same as keyed.gaussians."""
        hashes = torch.as_tensor(self._channels(keyed.draw_name(number), width + width % 2))
        radius = (-2 * ((hashes[:, ::2] + 0.5) / keyed.RANGE).log()).sqrt()
        angle = hashes[:, 1::2] * (2 * math.pi / keyed.RANGE)
        return torch.stack([radius * angle.cos(), radius * angle.sin()], 2).flatten(1, 2)[:, :width]

    def _channels(self, purpose: str, width: int) -> Any:
        return self._absorb(self._cells(purpose, self.step), self._count(width).reshape(-1, *self._ones))

    def _count(self, end: int) -> Any:
        return np.arange(end) if self._device == "cpu" else torch.arange(end, device=self._device)

    def _cells(self, purpose: str, step: Any) -> Any:
        if purpose not in self._keys:
            keys = np.array([keyed.key_for(rng, purpose) for rng in self.rngs])
            self._keys[purpose] = self._sent(keys.reshape(-1, 1, *self._ones))
        return reduce(self._absorb, self._positions, keyed.at_step(self._keys[purpose], step))

    def _sent(self, array: Any) -> Any:
        """On a CPU the hashes stay in numpy, whose small operations are several times quicker."""
        return array if self._device == "cpu" else torch.as_tensor(array, device=self._device)


@cache
def _fused_absorb() -> Any:
    """One call in place of a dozen small ones of numpy, which cost a tenth of a small module's step."""
    return numba.vectorize(["int64(int64, int64)"])(lambda state, counter: keyed.absorb(state, counter))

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
    """The draws of worlds with one canvas and fire rate. Set `step` to move on."""

    def __init__(self, worlds: Sequence[World], device: str = "cpu", step: int = 0) -> None:
        self.rngs, self.step = [world.rng for world in worlds], step
        self._device, self._cutoff, self._ones = device, keyed.cutoff(worlds[0].fire_rate), [1] * len(worlds[0].canvas)
        self._positions = [
            self._sent(np.stack(np.broadcast_arrays(*along))[:, None])
            for along in zip(*(world.positions for world in worlds), strict=True)
        ]
        self._keys: dict[str, Any] = {}
        self._absorb = _fused_absorb() if device == "cpu" else keyed.absorb

    def fires(self) -> Tensor:
        return torch.as_tensor(self._cells("fire") < self._cutoff)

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
        channels = np.arange(width) if self._device == "cpu" else torch.arange(width, device=self._device)
        return self._absorb(self._cells(purpose), channels.reshape(-1, *self._ones))

    def _cells(self, purpose: str) -> Any:
        if purpose not in self._keys:
            keys = np.array([keyed.key_for(rng, purpose) for rng in self.rngs])
            self._keys[purpose] = self._sent(keys.reshape(-1, 1, *self._ones))
        return reduce(self._absorb, self._positions, keyed.at_step(self._keys[purpose], self.step))

    def _sent(self, array: Any) -> Any:
        """On a CPU the hashes stay in numpy, whose small operations are several times quicker."""
        return array if self._device == "cpu" else torch.as_tensor(array, device=self._device)


@cache
def _fused_absorb() -> Any:
    """One call in place of a dozen small ones of numpy, which cost a tenth of a small module's step."""
    return numba.vectorize(["int64(int64, int64)"])(lambda state, counter: keyed.absorb(state, counter))

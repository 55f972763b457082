"""Keyed randomness: each draw is a hash of (rng, purpose, step, position relative to the seed).

So every back end draws the same masks, batching changes nothing, and a moved seed takes its masks along. The hashes use
only 64-bit integer operators, so the same source serves Python, numpy, torch and the kernels.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from nca_props.engine.caching import cached
from nca_props.model.arrays import Floats, Ints
from nca_props.records.condition import derive_rng

RANGE = 2**32
SPARE_BITS, UNIT = 8, 2.0**-24
"""A uniform draw is (absorb(cell, channel) >> SPARE_BITS) * UNIT, which a float32 holds exactly."""


@register_jitable
def mix(x: Any) -> Any:
    """A bijection of 32-bit integers in which each input bit reaches each output bit."""
    x = x & 0xFFFFFFFF
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    x = ((x ^ (x >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return x ^ (x >> 15)


@register_jitable
def absorb(state: Any, counter: Any) -> Any:
    """Fold one more coordinate into a hash."""
    return mix(state ^ (counter * 0x2C1B3C6D))


@register_jitable
def at_step(key: Any, step: Any) -> Any:
    return absorb(absorb(key, step), key >> 32)


def key_for(rng: int, purpose: str) -> int:
    return derive_rng(rng, purpose)


def draw_name(number: int) -> str:
    """The purpose of a model's own draw."""
    return f"draw {number}"


def cutoff(probability: float) -> int:
    """A draw below this has the given probability."""
    return round(probability * RANGE)


def draws(key: int, step: int, rows: Any, columns: Any) -> Any:
    """[rows, columns] integers below RANGE, for int64 positions relative to the seed."""
    return absorb(absorb(at_step(key, step), rows)[:, None], columns[None, :])


@cached()
def gaussians(key: int, step: int, rows: Ints, columns: Ints, channels: int) -> Floats:
    """[cells, channels] standard normal draws for the cells at (rows[i], columns[i]), by the Box-Muller transform."""
    noise = np.empty((len(rows), channels + 1), np.float32)
    for i in range(len(rows)):
        cell = absorb(absorb(at_step(key, step), rows[i]), columns[i])
        for channel in range(0, channels, 2):
            radius = math.sqrt(np.float32(-2) * math.log(np.float32((absorb(cell, channel) + 0.5) / RANGE)))
            angle = np.float32(absorb(cell, channel + 1) * (2 * math.pi / RANGE))
            noise[i, channel] = radius * math.cos(angle)
            noise[i, channel + 1] = radius * math.sin(angle)
    return noise[:, :channels]

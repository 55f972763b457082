"""Padding as a table of positions, so that kernels need no halo."""

from functools import lru_cache
from typing import Any

import numpy as np

from nca_props.model.arrays import Ints
from nca_props.model.rule import Padding


@lru_cache(256)
def starts(size: int, padding: Padding, stride: int) -> Ints:
    """Where positions -1 to `size` lie in memory. Zero padding points at position `size`, which is kept empty."""
    inside = np.arange(size, dtype=np.int64)
    if padding == "zeros":
        return np.pad(inside, 1, constant_values=size) * stride
    mode: Any = {"circular": "wrap", "reflect": "reflect", "replicate": "edge"}[padding]
    return np.pad(inside, 1, mode) * stride

"""Padding as a table of positions, so that kernels need no halo."""

from functools import lru_cache
from typing import Any

import numpy as np

from nca_props.model.arrays import Ints
from nca_props.model.rule import Padding


@lru_cache(256)
def starts(size: int, padding: Padding, stride: int, margin: int = 1) -> Ints:
    """Where each position, and `margin` more on each side, lies in memory. Zeros are read from position `size`."""
    inside = np.arange(size, dtype=np.int64)
    if padding == "zeros":
        return np.pad(inside, margin, constant_values=size) * stride
    mode: Any = {"circular": "wrap", "reflect": "reflect", "replicate": "edge"}[padding]
    return np.pad(inside, margin, mode) * stride

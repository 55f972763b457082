"""Array types, by what they hold."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Tensors: TypeAlias = dict[str, NDArray[Any]]
"""A checkpoint's arrays by name, in the order they were saved."""

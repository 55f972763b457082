"""What no checkpoint may be. Each message follows the file's name."""

import numpy as np

from nca_props.model.arrays import Tensors
from nca_props.records.errors import InputError

LARGEST_CHECKPOINT = 256 << 20


def refuse_oversized(size: int, limit: int = LARGEST_CHECKPOINT, what: str = "a checkpoint") -> None:
    if size > limit:
        raise InputError(f"is over the limit of {limit >> 20} MB for {what}. Save the model's weights alone.")


def require_finite(weights: Tensors) -> None:
    for name, array in weights.items():
        if not np.isfinite(array).all():
            raise InputError(f"has NaN or infinite values in {name}: its training diverged. Try an earlier checkpoint.")

"""Running out of memory shrinks the batch."""

from collections.abc import Callable, Sequence

import torch

from nca_props.engine.rollout import Advance, Rollout
from nca_props.records.errors import InputError


def within_memory(together: Callable[[Sequence[Rollout]], list[Advance]], batch: Sequence[Rollout]) -> list[Advance]:
    try:
        return together(batch)
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            canvas = "x".join(map(str, batch[0].world.canvas))
            raise InputError(f"One {canvas} canvas does not fit in the device's free memory.") from None
    # Only out here has the traceback let go of the failed attempt's tensors.
    half = len(batch) // 2
    return within_memory(together, batch[:half]) + within_memory(together, batch[half:])

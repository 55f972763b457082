"""Batching a user's module without changing what any one trial draws."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

BY_SIZE = (torch.rand, torch.randn)
BY_EXAMPLE = {torch.rand_like: torch.rand, torch.randn_like: torch.randn}


class DrawsByTrial(TorchFunctionMode):
    """Within it, each row of a batch-shaped draw is what that trial would have drawn alone, seeded with its rng."""

    def __init__(self, rngs: Sequence[int]) -> None:
        super().__init__()
        self._rngs = rngs
        self._generators: dict[torch.device, list[torch.Generator]] = {}

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # Letting torch make the draw first saves reading its many ways of giving a shape, type and device.
        result = function(*args, **(kwargs or {}))
        draw = function if function in BY_SIZE else BY_EXAMPLE.get(function)
        return self._redrawn(draw, result) if draw and result.shape[:1] == (len(self._rngs),) else result

    def _redrawn(self, draw: Callable[..., Tensor], like: Tensor) -> Tensor:
        device = like.device
        if device not in self._generators:
            self._generators[device] = [torch.Generator(device).manual_seed(rng) for rng in self._rngs]
        shape = like.shape[1:]
        return torch.stack(
            [draw(shape, generator=g, dtype=like.dtype, device=device) for g in self._generators[device]]
        )

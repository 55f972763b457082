"""A state that stays on its device from one rollout to the next, through wounds and noise."""

from functools import cached_property

import torch
from torch import Tensor

from nca_props.engine.patch import Patch
from nca_props.model.arrays import Floats, Mask


class Resident(Patch):
    """A whole canvas. It crosses to the host only if its `cells` are asked for, as for a picture."""

    def __init__(self, held: Tensor) -> None:
        object.__setattr__(self, "_held", held)

    _held: Tensor

    @cached_property
    def cells(self) -> Floats:
        return self._held.cpu().numpy()

    @property
    def nbytes(self) -> int:
        return self._held.nbytes

    def tensor(self, canvas: tuple[int, ...]) -> Tensor:
        return self._held.clone()

    def erased(self, mask: Mask, first: int = 0) -> Patch:
        held = self._held.clone()
        held[..., first:].masked_fill_(torch.as_tensor(mask, device=held.device)[..., None], 0)
        return Resident(held)

    def plus(self, noise: Floats) -> Patch:
        held = self._held.clone()
        held[..., -noise.shape[-1] :] += torch.as_tensor(noise, device=held.device)
        return Resident(held)

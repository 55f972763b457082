"""States and draws to try a module on. They are the same in every process."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from nca_props.records.condition import derive_rng


def generator(*names: object) -> torch.Generator:
    return torch.Generator().manual_seed(derive_rng(*names))


def lively(channels: int, grid: Sequence[int], rng: int = 0) -> Tensor:
    """[1, channels, *grid]: a random state in which every cell of a growth model is alive."""
    return 0.4 + 0.2 * torch.rand(1, channels, *grid, generator=generator("lively", rng))


@dataclass(frozen=True)
class SampleDraws:
    """`Draws` that are keyed by trial and step, but not by cell."""

    grid: Sequence[int]
    step: int = 0
    rngs: Sequence[int] = (0,)

    def fires(self) -> Tensor:
        return self.uniform(-1) < 0.5

    def uniform(self, number: int, width: int = 1) -> Tensor:
        each = [torch.rand(width, *self.grid, generator=generator(rng, self.step, number)) for rng in self.rngs]
        return torch.stack(each)

    def normal(self, number: int, width: int = 1) -> Tensor:
        return (2 * self.uniform(number, width) - 1).clamp(min=-0.999).erfinv() * 2**0.5

"""The module is the specification: a program stands in for it only where the two are seen to agree."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from nca_props.model.interface import Draws
from nca_props.model.own.samples import SampleDraws, generator, lively

Step: TypeAlias = Callable[[Tensor, Draws], Tensor]

TOLERANCE = 1e-4
"""Relative to the largest value on the canvas, or to 1."""
LARGE = (2048, 5), (5, 2048), (256, 256)
"""A constant that depends on the canvas's size should show on one of these."""


def agree(module: Step, program: Step, state: Tensor) -> bool:
    """Rounding can put a value on the other side of a threshold, so a difference must show on a nearby state too."""
    for step, nearby in enumerate((state, state * 1.001)):
        draws = SampleDraws(state.shape[2:], step)
        theirs, ours = module(nearby.clone(), draws), program(nearby, draws)
        largest = max(float(part.nan_to_num(0, 0, 0).abs().max()) for part in (theirs, state))
        if torch.allclose(ours, theirs, 0, TOLERANCE * max(largest, 1), equal_nan=True):
            return True
    return False


def states(module: Step, channels: int, grid: Sequence[int]) -> Iterator[tuple[str, Tensor]]:
    """Each with its name. Life is scattered over them so that masks and walls both matter."""
    chance = generator("states")
    for scale, share in ((0.3, 0.1), (0.3, 1), (0.05, 0.5), (3, 0.1), (30, 0.5)):
        kept = torch.rand(grid, generator=chance) < share
        yield "a random state", scale * torch.randn(1, channels, *grid, generator=chance) * kept
    state = torch.zeros(1, channels, *grid)
    yield "an empty canvas", state.clone()
    state[0, min(3, channels - 1) :, 4, 3] = 1
    for step in range(24):
        if step % 8 == 0:
            yield "a growing seed", state
        if not (state := module(state.clone(), SampleDraws(grid, step))).abs().max() < 1e4:
            return
    yield "a grown state", state
    yield "a wounded state", state * (torch.arange(grid[1]) > 4)
    yield "a noisy state", state + 0.1 * torch.randn(state.shape, generator=chance)


def other_canvases(channels: int, grids: Sequence[tuple[int, ...]]) -> Iterator[tuple[str, Tensor]]:
    for grid in grids:
        yield f"a {grid[0]}x{grid[1]} canvas", lively(channels, grid)

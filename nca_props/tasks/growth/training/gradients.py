"""A batch of rollouts with the gradient of its loss: by the plain step, or by the sparse one where that applies."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from nca_props.engine.cpu.engine import ACTIVATIONS, SparseEngine, source_version, workspace
from nca_props.engine.cpu.kernel import Law, Work, lay_out
from nca_props.engine.cpu.network import Grid, Network, aligned, matrices, pack, panels
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Rollout
from nca_props.model.arrays import Floats
from nca_props.model.rule import Layer, Rule
from nca_props.model.step import step
from nca_props.tasks.growth.training.derivative import Adjoint
from nca_props.tasks.growth.training.tape import Tape, record, rewind

TINY = 1e-12
"""Keeps a root's slope finite at a loss of zero."""


@dataclass(frozen=True, eq=False)
class Scored:
    state: Patch
    loss: float
    """The mean of (RGBA - target)^2 over the canvas at the last step. Not finite if the rollout blew up."""


def backward(rule: Rule[Tensor], rollouts: Sequence[Rollout], power: float = 1.0) -> list[Scored]:
    """Run the rollouts, and add the gradient of the mean of loss^power to the `grad` of the rule's layers."""
    sparse = rule.filters.device.type == "cpu" and rule.activation in ACTIVATIONS
    return (sparse_backward if sparse else plain_backward)(rule, rollouts, power)


def plain_backward(rule: Rule[Tensor], rollouts: Sequence[Rollout], power: float = 1.0) -> list[Scored]:
    def stacked(arrays: list[Any]) -> Tensor:
        return torch.as_tensor(np.stack(arrays), device=rule.filters.device).movedim(-1, 1)

    alike, scored = defaultdict(list), {}
    for rollout in rollouts:
        alike[rollout.world.canvas, rollout.world.padding, rollout.world.step_size, rollout.steps].append(rollout)
    for (canvas, padding, step_size, steps), batch in alike.items():
        states = stacked([rollout.state.on(canvas) for rollout in batch]).to(rule.filters.dtype)
        for i in range(steps):
            fires = stacked([rollout.world.fires(rollout.start + i)[..., None] for rollout in batch])
            states = step(rule, states, fires, padding, step_size)
        losses = (states[:, :4] - stacked([rollout.probe.goal[..., :4] for rollout in batch])).square().mean((1, 2, 3))
        ((losses + TINY).pow(power).sum() / len(rollouts)).backward()
        for rollout, cells, loss in zip(
            batch, states.detach().movedim(1, -1).cpu().numpy(), losses.tolist(), strict=True
        ):
            scored[rollout] = Scored(Patch(cells).trimmed(), loss)
    return [scored[rollout] for rollout in rollouts]


def sparse_backward(rule: Rule[Tensor], rollouts: Sequence[Rollout], power: float = 1.0) -> list[Scored]:
    arrays = rule.convert(lambda tensor: tensor.detach().numpy())
    engine, network = SparseEngine(arrays), pack(arrays)
    transposed = panels([np.pad(matrix[1:].T, ((1, 0), (0, 0))) for matrix in reversed(matrices(arrays))])

    def one(rollout: Rollout) -> tuple[Scored, Floats]:
        world, patch = rollout.world, rollout.state
        grid, work = workspace(network, world)
        law, tape = engine.law(world), Tape.blank(rollout.steps, grid, work)
        tiles = aligned((len(rule.layers) + 2) * work.tiles.shape[1]).reshape(-1, work.tiles.shape[1])
        adjoint = Adjoint(transposed, aligned(len(network.weights)), tiles[2:], tiles[:2])
        start = np.ascontiguousarray(patch.cells, np.float32), patch.top, patch.left
        if not _record(start, network, law, grid, work, rollout.probe.goal.reshape(-1), rollout.start, tape):
            return Scored(patch, np.inf), adjoint.gradient
        slopes = grid._replace(cells=aligned(len(grid.cells)))
        cells, by_cell = (g.cells.reshape(world.canvas[0] + 1, -1, grid.depth)[:-1, :-1] for g in (grid, slopes))
        miss = cells[..., :4] - rollout.probe.goal[..., :4]
        scored = Scored(Patch(cells[..., : rule.channels]).trimmed(), float(np.square(miss, dtype=float).mean()))
        by_cell[..., :4] = miss * (power * (scored.loss + TINY) ** (power - 1) * 2 / miss.size / len(rollouts))
        _rewind(network, law.step_size, grid, slopes, work, tape, adjoint)
        return scored, adjoint.gradient

    # Each rollout has a gradient of its own, so that the sum is the same on any number of threads.
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        results = list(threads.map(one, rollouts))
    _add_to_grad(rule, np.sum([gradient for _, gradient in results], 0))
    return [scored for scored, _ in results]


def _add_to_grad(rule: Rule[Tensor], gradient: Floats) -> None:
    """Undo the kernel's layout, by sending each weight's number through it."""
    tensors = [tensor for layer in rule.layers for tensor in (layer.weight, layer.bias)]
    ends = np.cumsum([1, *(tensor.numel() for tensor in tensors)])
    numbers: list[Any] = [np.arange(ends[i], ends[i + 1]).reshape(tensor.shape) for i, tensor in enumerate(tensors)]
    numbered: Any = replace(rule, layers=tuple(map(Layer, numbers[::2], numbers[1::2])))
    by_number = np.zeros(ends[-1], np.float32)
    by_number[np.concatenate([matrix.ravel() for matrix in matrices(numbered)]).astype(int)] = gradient
    for tensor, number in zip(tensors, numbers, strict=True):
        if tensor.requires_grad:
            tensor.backward(torch.from_numpy(by_number[number]))


def _compiled() -> tuple[Callable[..., bool], Callable[..., None]]:
    version = source_version(*(Path(__file__).with_name(name) for name in ("tape.py", "derivative.py")))

    @njit(cache=True, nogil=True)
    def forth(
        patch: tuple[Floats, int, int], network: Network, law: Law, grid: Grid, work: Work,
        goal: Floats, start: int, tape: Tape,
    ) -> bool:  # fmt: skip
        _ = version
        return lay_out(patch[0], patch[1], patch[2], law, grid, work) and record(
            network, law, grid, work, goal, start, tape
        )

    @njit(cache=True, nogil=True)
    def back(
        network: Network, step_size: float, grid: Grid, slopes: Grid, work: Work, tape: Tape, adjoint: Adjoint
    ) -> None:
        _ = version
        rewind(network, step_size, grid, slopes, work, tape, adjoint)

    return forth, back


_record, _rewind = _compiled()

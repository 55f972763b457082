"""A batch of rollouts with the gradient of its loss: by the plain step, or by the sparse one where that applies."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.engine.cpu.engine import addresses, canvas_of, scratch_for, workspace
from nca_props.engine.cpu.network import SLOPES, schedule_for
from nca_props.engine.cpu.tiles import aligned
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout
from nca_props.model.arrays import Floats
from nca_props.model.rule import Rule
from nca_props.model.step import step
from nca_props.tasks.growth.training.derivative import CELLS_AT_ONCE, derivative_of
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
    low, high = rule.clamp or (-np.inf, np.inf)
    # The tape needs empty cells to rest, and the alive masks to be the kernel's own.
    sparse = rule.filters.device.type == "cpu" and rule.activation in SLOPES and low <= 0 <= rule.alive_threshold < high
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
        losses = (states[:, :4] - stacked([_target(rollout) for rollout in batch])).square().mean((1, 2, 3))
        ((losses + TINY).pow(power).sum() / len(rollouts)).backward()
        for rollout, cells, loss in zip(
            batch, states.detach().movedim(1, -1).cpu().numpy(), losses.tolist(), strict=True
        ):
            scored[rollout] = Scored(Patch(cells).trimmed(), loss)
    return [scored[rollout] for rollout in rollouts]


def sparse_backward(rule: Rule[Tensor], rollouts: Sequence[Rollout], power: float = 1.0) -> list[Scored]:
    arrays = rule.convert(lambda tensor: tensor.detach().numpy())
    paddings = {rollout.world.padding for rollout in rollouts}
    compiled = {each: (schedule_for(arrays, each), *derivative_of(arrays, each)) for each in paddings}
    shapes = np.diff(compiled[paddings.pop()][2].starts[1:]).reshape(-1, 2)
    ends = np.array(rule.clamp or (-np.inf, np.inf), np.float32)

    def one(rollout: Rollout) -> tuple[Scored, Floats]:
        world, gradient = rollout.world, aligned(shapes.prod(1).sum())
        schedule, assembly, derivative = compiled[world.padding]
        # Each cell has room for its gradient after its state.
        work = workspace(schedule, replace(rollout, probe=None), 2 * schedule.depth)
        grid, law, tape = work.grid, schedule.law_at(world.step_size), Tape.blank(rollout.steps, work)
        # A cell that stays zero under these weights still has a gradient.
        law = law._replace(everywhere=law.everywhere or rule.alive == "none", prunes=False)
        if not record(schedule.code, law, work, tape):
            return Scored(rollout.state, np.inf), gradient
        miss = canvas_of(grid)[..., :4] - _target(rollout)
        scored = Scored(Patch(canvas_of(grid)).trimmed(), float(np.square(miss, dtype=float).mean()))
        rows, columns = addresses(tuple(assembly.taps), grid.height, grid.width, grid.depth)
        grid, slopes = grid._replace(rows=rows, columns=columns), grid._replace(cells=aligned(len(grid.cells)))
        canvas_of(slopes)[..., :4] = miss * (
            power * (scored.loss + TINY) ** (power - 1) * 2 / miss.size / len(rollouts)
        )
        scratch = scratch_for(assembly, CELLS_AT_ONCE, derivative.starts[-1])._replace(places=work.scratch.places)
        rewind(derivative, grid, slopes, work.dice, scratch, tape, np.float32(world.step_size), *ends, gradient)
        return scored, gradient

    # Each rollout has a gradient of its own, so that the sum is the same on any number of threads.
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        results = list(threads.map(one, rollouts))
    parts = torch.from_numpy(np.sum([gradient for _, gradient in results], 0)).split(shapes.prod(1).tolist())
    for layer, part, shape in zip(rule.layers, parts, shapes.tolist(), strict=True):
        lines = part.view(shape)[: 1 + layer.weight.shape[1], : len(layer.bias)]
        for tensor, by_tensor in ((layer.bias, lines[0]), (layer.weight, lines[1:].T)):
            if tensor.requires_grad:
                tensor.backward(by_tensor.contiguous())
    return [scored for scored, _ in results]


def _target(rollout: Rollout) -> Floats:
    assert isinstance(rollout.probe, Probe)
    return rollout.probe.goal[..., :4]

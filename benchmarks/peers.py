"""Dense rollouts of the default rule, as others run it. None of them scores its states."""

from functools import cache
from importlib.util import find_spec

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

import nca_props
from nca_props.engine.dense import keep_freed_memory


def seeds(batch, side, device):
    state = torch.zeros(batch, 16, side, side, device=device)
    state[:, 3:, side // 2, side // 2] = 1
    return state


def change_of(rule):
    """The usual formulation: one grouped convolution, then 1x1 convolutions."""
    count, (first, second) = len(rule.filters), rule.layers
    net = nn.Sequential(
        nn.Conv2d(16, 16 * count, 3, padding=1, groups=16, bias=False),
        nn.Conv2d(16 * count, len(first.bias), 1),
        nn.ReLU(),
        nn.Conv2d(len(first.bias), 16, 1),
    )
    interleaved = first.weight.reshape(len(first.bias), count, -1).swapaxes(1, 2)
    arrays = rule.filters.swapaxes(0, 1), interleaved, first.bias, second.weight, second.bias
    for parameter, array in zip(net.parameters(), arrays, strict=True):
        parameter.data = torch.tensor(array).reshape(parameter.shape)
    return net


def snail_change():
    return change_of(nca_props.load().runner.engine.rule)


def torch_step(rule, device):
    change = change_of(rule).to(device).requires_grad_(False)

    def alive(state):
        return F.max_pool2d(state[:, 3:4], 3, 1, 1) > 0.1

    def step(state):
        updated = state + change(state) * (torch.rand_like(state[:, :1]) < 0.5)
        return updated * (alive(state) & alive(updated))

    return step


def torch_loop(rule, device, compiled):
    return loop_of(torch_step(rule, device), compiled, torch.channels_last if compiled else torch.contiguous_format)


def loop_of(step, compiled, layout=torch.contiguous_format):
    keep_freed_memory()
    step = torch.compile(step, dynamic=False) if compiled else step

    @torch.no_grad()
    def rollout(state, steps):
        state = state.contiguous(memory_format=layout)
        for _ in range(steps):
            state = step(state)
        return state.cpu().numpy()

    return rollout


def foreign_step(state):
    """The snail, with a term that no built-in rule has."""
    new = _snail_step()(state)
    return new + (new != 0) * (new - state) * 0.05 * state[:, 3:4].mean()


@cache
def _snail_step():
    return torch_step(nca_props.load().runner.engine.rule, "cpu")


def cax_loop(rule):
    import jax
    from cax.core.perceive import ConvPerceive
    from cax.core.update import NCAUpdate
    from flax import nnx

    rngs = nnx.Rngs(0)
    perceive = ConvPerceive(channel_size=16, perception_size=48, feature_group_count=16, rngs=rngs)
    update = NCAUpdate(channel_size=16, perception_size=48, hidden_layer_sizes=(128,), cell_dropout_rate=0.5, rngs=rngs)
    graph, parameters = nnx.split((perceive, update))

    # A dense step costs the same whatever its weights, so CAX keeps the ones it starts with.
    def scan(parameters, state, steps):
        def step(carry, _):
            modules = nnx.merge(graph, carry[0])
            state = modules[1](carry[1], modules[0](carry[1]))
            return (nnx.split(modules)[1], state), None

        return jax.lax.scan(step, (parameters, state), length=steps)[0][1]

    jitted = jax.jit(scan, static_argnums=2)
    return lambda state, steps: np.asarray(jitted(parameters, state.movedim(1, -1).cpu().numpy(), steps))


def peers(rule, device):
    loops = {"eager loop": torch_loop(rule, device, False), "torch.compile": torch_loop(rule, device, True)}
    return loops | ({"CAX": cax_loop(rule)} if find_spec("cax") else {})

"""The plain torch step. It is the rule's specification: every kernel is tested against it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_props.model.rule import ALPHA, Padding, Rule


def step(rule: Rule[Tensor], state: Tensor, fires: Tensor, padding: Padding, step_size: float = 1.0) -> Tensor:
    """One update of `state` [N, C, H, W], in the cells where `fires` [N, 1, H, W] is true."""
    before = living(rule, state, padding)
    if rule.alive == "gate":
        fires = fires & before
    delta = change(rule, perceive(rule, state, padding).movedim(1, -1)).movedim(-1, 1)
    state = torch.where(fires, state + step_size * delta, state)
    if rule.clamp:
        state = state.clamp(*rule.clamp)
    # Multiplying keeps a NaN, which would otherwise pass for a dead cell.
    if rule.alive in ("both", "after"):
        state = state * living(rule, state, padding)
    if rule.alive in ("both", "before"):
        state = state * before
    return state


def perceive(rule: Rule[Tensor], state: Tensor, padding: Padding) -> Tensor:
    """[N, C, H, W] -> [N, filters * C, H, W], in blocks."""
    padded = pad(state, padding)
    return torch.cat([F.conv2d(padded, kernels[:, None], groups=rule.channels) for kernels in rule.filters], 1)


def change(rule: Rule[Tensor], perception: Tensor) -> Tensor:
    """The MLP: [..., filters * C] -> [..., C]."""
    *hidden, last = rule.layers
    for layer in hidden:
        perception = getattr(F, rule.activation)(F.linear(perception, layer.weight, layer.bias))
    return F.linear(perception, last.weight, last.bias)


def living(rule: Rule[Tensor], state: Tensor, padding: Padding) -> Tensor:
    """[N, 1, H, W]: true where the 3x3 maximum of alpha exceeds the threshold."""
    wraps = padding == "circular" and rule.alive_wraps
    hot = pad(state[:, ALPHA : ALPHA + 1].detach(), "circular" if wraps else "zeros") > rule.alive_threshold
    hot = hot[..., :-2] | hot[..., 1:-1] | hot[..., 2:]
    return hot[..., :-2, :] | hot[..., 1:-1, :] | hot[..., 2:, :]


def pad(state: Tensor, padding: Padding) -> Tensor:
    if padding == "reflect":
        # torch refuses to reflect a single row or column, which is its own mirror image.
        height, width = state.shape[-2:]
        state = F.pad(state, (1, 1, 0, 0), "reflect" if width > 1 else "replicate")
        return F.pad(state, (0, 0, 1, 1), "reflect" if height > 1 else "replicate")
    return F.pad(state, (1, 1, 1, 1), "constant" if padding == "zeros" else padding)

"""The built-in rule of each convention."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_props.model.arrays import Floats, Tensors
from nca_props.model.convention import build_rule
from nca_props.model.interface import Draws, Knobs
from nca_props.model.leftovers import chosen
from nca_props.model.network import find_network
from nca_props.model.rule import Layer
from nca_props.model.step import change, perceive
from nca_props.records.errors import InputError
from nca_props.tasks.maze.card import MazeCard
from nca_props.tasks.maze.grid import Maze

Update: TypeAlias = Callable[[Tensor], Tensor]
"""State [N, C, H, W] to state."""


@dataclass(frozen=True)
class MazeRule:
    """A built-in rule as a model whose first `inputs` channels hold the maze."""

    update: Update
    """From the whole state to its other channels."""
    channels: int
    inputs: int

    def __call__(self, state: Tensor, knobs: Knobs, draws: Draws) -> Tensor:
        own, updated = state[:, self.inputs :], self.update(state)
        own.copy_(updated if knobs.fire_rate == 1 else torch.where(draws.fires(), updated, own))
        return state


def planes(mazes: Sequence[Maze], card: MazeCard, device: str = "cpu") -> Tensor:
    """[N, inputs, H, W], stored channels last: convolutions are fastest so."""
    stacked = np.array([[maze.plane(name) for name in card.inputs] for maze in mazes], np.float32)
    return torch.as_tensor(stacked, device=device).contiguous(memory_format=torch.channels_last)


def first_state(seen: Tensor, channels: int, card: MazeCard) -> Tensor:
    """Of a path mask, without the maze."""
    return seen.new_zeros(len(seen), channels, *seen.shape[2:]).contiguous(memory_format=torch.channels_last)


def built_in(tensors: Tensors, card: MazeCard, device: str) -> MazeRule:
    to_torch, shown = partial(torch.tensor, dtype=torch.float32, device=device), len(card.inputs)
    if card.masks:
        layers = [Layer(to_torch(layer.weight), to_torch(layer.bias)) for layer in convolutions(tensors, card)]
        weight = layers[0].weight if card.inputs_first else layers[0].weight.roll(shown, 1)
        weight = weight.contiguous(memory_format=torch.channels_last)

        def replaced(state: Tensor) -> Tensor:
            return _finished(_convolve(state, weight, layers[0].bias), layers[1:], card)

        return MazeRule(replaced, shown + len(layers[-1].bias), shown)
    rule = build_rule(find_network(tensors, card.weights), card).convert(to_torch)

    def changed(state: Tensor) -> Tensor:
        state = (state + change(rule, perceive(rule, state, "zeros").movedim(1, -1)).movedim(-1, 1))[:, shown:]
        return state.clamp(*rule.clamp) if rule.clamp else state

    return MazeRule(changed, rule.channels, shown)


def convolver(layers: Sequence[Layer[Tensor]], card: MazeCard, seen: Tensor, raw: bool = False) -> Update:
    """A path mask's rule: convolutions of the maze and the state replace the state. `raw` omits the last activation."""
    (first, *rest), shown = layers, len(card.inputs)
    if card.inputs_first:
        on_maze, on_state = first.weight[:, :shown], first.weight[:, shown:]
    else:
        on_maze, on_state = first.weight[:, -shown:], first.weight[:, :-shown]
    # The maze's share of the first layer is the same at every step.
    constant = _convolve(seen, on_maze, first.bias)
    on_state = on_state.contiguous(memory_format=torch.channels_last)

    return lambda state: _finished(_convolve(state, on_state).add_(constant), rest, card, raw)


def convolutions(tensors: Tensors, card: MazeCard) -> list[Layer[Floats]]:
    """The checkpoint's convolutions in its order, once they are known to form a rule."""
    own_code = "Name the rule's arrays with `weights` in the card, or run its own code with --module pkg.mod:Class."
    layers = {}
    for name, weight in chosen(tensors, card.weights).items():
        if name.endswith("weight") and weight.ndim:
            bias = tensors.get(name.removesuffix("weight") + "bias", np.zeros(len(weight), np.float32))
            centred = weight.ndim == 4 and weight.size and all(side % 2 for side in weight.shape[2:])
            if not centred or bias.shape != weight.shape[:1]:
                raise InputError(f"{name} {list(weight.shape)} is not a convolution with a centre cell. {own_code}")
            layers[name] = Layer(weight, bias)
    if not layers:
        raise InputError(f"It holds no convolution named *weight, which a path-mask rule is made of. {own_code}")
    outputs = [len(layer.bias) for layer in layers.values()]
    for (name, layer), given in zip(layers.items(), [outputs[-1] + len(card.inputs), *outputs], strict=False):
        if layer.weight.shape[1] != given:
            raise InputError(
                f"{name} takes {layer.weight.shape[1]} channels, but with {len(card.inputs)} inputs and a state of "
                f"{outputs[-1]} it is given {given}. Check the card's convention and inputs. {own_code}"
            )
    return list(layers.values())


def _finished(state: Tensor, layers: Sequence[Layer[Tensor]], card: MazeCard, raw: bool = False) -> Tensor:
    """All that follows the first convolution."""
    activate: Update = getattr(F, card.activation)
    for layer in layers:
        state = _convolve(activate(state), layer.weight, layer.bias)
    if raw:
        return state
    return activate(state).clamp(*card.clamp) if card.clamp else activate(state)


def _convolve(state: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return F.conv2d(state, weight, bias, padding=(weight.shape[2] // 2, weight.shape[3] // 2))

"""An update rule as data: filters, a per-cell MLP, and which cells count as alive."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np

from nca_props.model.arrays import Floats

ALPHA = 3
LEAK = 0.01
"""The slope of leaky_relu below zero."""

Padding: TypeAlias = Literal["zeros", "circular", "reflect", "replicate"]
Activation: TypeAlias = Literal["relu", "leaky_relu", "tanh", "sigmoid", "gelu", "silu", "elu"]
Alive: TypeAlias = Literal["both", "after", "before", "gate", "none"]
"""A cell is kept if it is alive both before and after the update, after it, or before it. Under `gate` nothing is
erased, but only living cells update."""

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True, eq=False)
class Layer(Generic[A]):
    weight: A
    """[outputs, inputs]"""
    bias: A


@dataclass(frozen=True, eq=False)
class Rule(Generic[A]):
    """Holds numpy arrays, or torch tensors for the plain step."""

    filters: A
    """[filters, channels, 3, 3] cross-correlation kernels, x right and y down."""
    layers: tuple[Layer[A], ...]
    """The first takes its inputs in blocks: filter * channels + channel."""
    activation: Activation = "relu"
    alive: Alive = "both"
    alive_threshold: float = 0.1
    alive_wraps: bool = True
    """Whether circular padding wraps the alive mask too. The other paddings cannot change a 3x3 maximum."""
    clamp: tuple[float, float] | None = None

    @property
    def channels(self) -> int:
        filters: Any = self.filters
        return int(filters.shape[1])

    def convert(self, function: Callable[[A], B]) -> "Rule[B]":
        layers = tuple(Layer(function(layer.weight), function(layer.bias)) for layer in self.layers)
        converted: Any = self
        return replace(converted, filters=function(self.filters), layers=layers)  # type: ignore[no-any-return]


def can_turn(rule: Rule[Floats]) -> bool:
    """Whether perception has a direction that can be turned: each filter is a gradient, or the same from all sides."""
    round_, gradient = _symmetries(rule.filters)
    return bool((round_ | gradient).all() and not round_.all())


def turned(rule: Rule[Floats], degrees: float) -> Rule[Floats]:
    """The rule with its gradients turned, so that it grows its pattern turned clockwise by the same angle."""
    if degrees == 0:
        return rule
    round_, _ = _symmetries(rule.filters)
    radians = math.radians(degrees)
    mixed = math.cos(radians) * rule.filters + math.sin(radians) * np.rot90(rule.filters, -1, (2, 3))
    return replace(rule, filters=np.where(round_[..., None, None], rule.filters, mixed).astype(np.float32))


def _symmetries(filters: Floats) -> tuple[Any, Any]:
    round_ = np.isclose(filters, np.rot90(filters, 1, (2, 3))).all((2, 3))
    return round_, np.isclose(filters, -np.rot90(filters, 2, (2, 3))).all((2, 3))

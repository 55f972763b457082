"""A rule as tensors to train, and back to a checkpoint."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.model.arrays import Floats, Tensors
from nca_props.model.convention import FIRST_LAYER, STORED, Convention, build_rule
from nca_props.model.network import Network
from nca_props.model.rule import Layer, Rule
from nca_props.records.condition import derive_rng

CHANNELS, HIDDEN = 16, 128


def untrained(rng: int) -> Rule[Floats]:
    """The default rule, with a last layer of zeros so that it starts by doing nothing."""
    generator, inputs = np.random.default_rng(derive_rng(rng, "weights")), CHANNELS * len(Convention().filters)
    weight = generator.uniform(-1, 1, (HIDDEN, inputs)) / np.sqrt(inputs)
    first = Layer(weight.astype(np.float32), np.zeros(HIDDEN, np.float32))
    last = Layer(np.zeros((CHANNELS, HIDDEN), np.float32), np.zeros(CHANNELS, np.float32))
    return build_rule(Network((first, last)), Convention())


def trainable(rule: Rule[Floats], device: str) -> Rule[Tensor]:
    """Filters stay as they are, and a last layer that has no bias gains none."""
    tensors = rule.convert(lambda array: torch.tensor(array, dtype=torch.float32, device=device))
    for layer in tensors.layers:
        layer.weight.requires_grad_()
        layer.bias.requires_grad_(layer is not tensors.layers[-1] or bool(layer.bias.any()))
    return tensors


def frozen(rule: Rule[Tensor]) -> Rule[Floats]:
    return rule.convert(lambda tensor: tensor.detach().cpu().numpy().copy())


def parameters(rule: Rule[Tensor]) -> dict[str, Tensor]:
    parts = {
        f"rule.fc{number}.{name}": tensor
        for number, layer in enumerate(rule.layers, 1)
        for name, tensor in (("weight", layer.weight), ("bias", layer.bias))
    }
    return {name: tensor for name, tensor in parts.items() if tensor.requires_grad}


def stored(rule: Rule[Tensor], convention: Convention) -> tuple[Tensors, dict[str, Any]]:
    """The rule as 1x1 convolutions on interleaved inputs, and the card's fields that say so."""
    first, *rest = rule.layers
    interleaved = first.weight.unflatten(1, (-1, rule.channels)).transpose(1, 2).flatten(1)
    tensors = {
        name: (tensor[..., None, None] if tensor.ndim == 2 else tensor).detach().cpu().numpy()
        for name, tensor in parameters(replace(rule, layers=(Layer(interleaved, first.bias), *rest))).items()
    }
    filters = list(convention.filters)
    if {STORED, FIRST_LAYER} & set(filters):
        tensors["rule.filters"] = rule.filters.transpose(0, 1).reshape(-1, 1, 3, 3).cpu().numpy()
        filters = [STORED]
    return tensors, {"weights": "", "filters": filters, "order": "interleaved"}

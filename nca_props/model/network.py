"""Finding the per-cell MLP among a checkpoint's arrays."""

from dataclasses import dataclass

import numpy as np

from nca_props.model.arrays import Floats, Tensors
from nca_props.model.rule import Layer
from nca_props.records.errors import InputError


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer[Floats], ...]

    @property
    def channels(self) -> int:
        return len(self.layers[-1].bias)


def find_network(tensors: Tensors) -> Network:
    layers = []
    for name, weight in tensors.items():
        if name.endswith("weight") and weight.ndim >= 2 and weight.size == weight.shape[0] * weight.shape[1]:
            bias = tensors.get(name.removesuffix("weight") + "bias", np.zeros(len(weight)))
            layers.append(Layer(weight.reshape(weight.shape[:2]).astype(np.float32), bias.astype(np.float32)))
    if not layers:
        raise InputError("The checkpoint holds no layers of a per-cell network.")
    return Network(tuple(layers))

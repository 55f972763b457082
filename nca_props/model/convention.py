"""What a checkpoint's shapes cannot tell: how its authors used the weights."""

import re
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict

from nca_props.model.arrays import Floats
from nca_props.model.card import checked, one_of
from nca_props.model.network import Network
from nca_props.model.rule import ALPHA, Activation, Alive, Layer, Rule
from nca_props.records.domain import Number
from nca_props.records.errors import InputError, suggestion

_SOBEL = np.outer([1, 2, 1], [-1, 0, 1])
_SCHARR = np.outer([3, 10, 3], [-1, 0, 1])
KERNELS = {
    "identity": np.outer([0, 1, 0], [0, 1, 0]),
    "sobel_x": _SOBEL,
    "sobel_y": _SOBEL.T,
    "scharr_x": _SCHARR,
    "scharr_y": _SCHARR.T,
    "laplacian": np.array([[1, 2, 1], [2, -12, 2], [1, 2, 1]]),
    "laplacian_4": np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]]),
    "laplacian_8": np.array([[1, 1, 1], [1, -8, 1], [1, 1, 1]]),
}


def kernel(text: str) -> Floats:
    """The 3x3 cross-correlation kernel that a name such as -sobel_y/8 stands for."""
    parts = re.fullmatch(r"(-?)(\w+)(?:/([1-9]\d*))?", text.lower().replace(" ", ""))
    if not parts or parts[2] not in KERNELS:
        raise InputError(f"has the unknown filter {text}. {suggestion(text, KERNELS)}")
    return (KERNELS[parts[2]] / int(parts[1] + (parts[3] or "1"))).astype(np.float32)


def _known(filters: tuple[str, ...]) -> tuple[str, ...]:
    for name in filters:
        kernel(name)
    return filters


def _ascending(ends: tuple[float, float] | None) -> tuple[float, float] | None:
    if ends and not ends[0] <= 0 < ends[1]:
        raise InputError("is not a range [low, high] around zero.")
    return ends


class Convention(BaseModel):
    """The defaults are those of Growing Neural Cellular Automata."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    filters: Annotated[tuple[str, ...], AfterValidator(_known)] = ("identity", "sobel_x/8", "sobel_y/8")
    order: Annotated[Literal["interleaved", "blocks"], one_of("interleaved", "blocks")] = "interleaved"
    activation: Annotated[Activation, one_of(*get_args(Activation))] = "relu"
    alive: Annotated[Alive, one_of(*get_args(Alive))] = "both"
    alive_threshold: Annotated[float, checked(Number(0, 1))] = 0.1
    alive_wraps: bool = True
    clamp: Annotated[tuple[float, float] | None, AfterValidator(_ascending)] = None


def build_rule(network: Network, convention: Convention) -> Rule[Floats]:
    first, *rest = network.layers
    channels, count = network.channels, len(convention.filters)
    if channels <= ALPHA:
        raise InputError(f"The rule has {channels} channels, so it has no RGBA pattern to grow.")
    if first.weight.shape[1] != count * channels:
        raise InputError(
            f"The first layer takes {first.weight.shape[1]} inputs, but {count} filters on {channels} channels give "
            f"{count * channels}. Name the right filters in the card."
        )
    weight = first.weight
    if convention.order == "interleaved":
        weight = weight.reshape(-1, channels, count).swapaxes(1, 2).reshape(weight.shape)
    return Rule(
        np.stack([kernel(name) for name in convention.filters])[:, None].repeat(channels, 1),
        (Layer(weight, first.bias), *rest),
        convention.activation,
        convention.alive,
        convention.alive_threshold,
        convention.alive_wraps,
        convention.clamp,
    )

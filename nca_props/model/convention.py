"""What a checkpoint's shapes cannot tell: how its authors used the weights."""

import re
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict

from nca_props.model.arrays import Floats
from nca_props.model.card import checked, one_of
from nca_props.model.leftovers import left_over
from nca_props.model.network import Features, Network
from nca_props.model.rule import Activation, Alive, Layer, Rule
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
STORED = "stored"
"""Stands for all the 3x3 kernels that the checkpoint holds."""
FIRST_LAYER = "first_layer"
"""The checkpoint's 3x3 convolution is the network's first layer, so the activation follows it."""


def kernel(text: str) -> Floats:
    """The 3x3 cross-correlation kernel that a name such as -sobel_y/8 stands for."""
    parts = re.fullmatch(r"(-?)(\w+)(?:/([1-9]\d*(?:\.\d+)?|0\.\d*[1-9]))?", text.lower().replace(" ", ""))
    if not parts or parts[2] not in KERNELS:
        raise InputError(f"has the unknown filter {text}. {suggestion(text, [*KERNELS, STORED, FIRST_LAYER])}")
    return np.asarray(KERNELS[parts[2]] / float(parts[1] + (parts[3] or "1")), np.float32)


def _known(filters: tuple[str, ...]) -> tuple[str, ...]:
    filters = tuple(name.lower().replace(" ", "") for name in filters)
    for name in filters:
        if name not in (STORED, FIRST_LAYER):
            kernel(name)
    if FIRST_LAYER in filters and len(filters) > 1:
        raise InputError(f"cannot have other filters beside {FIRST_LAYER}.")
    return filters


def _ascending(ends: tuple[float, float] | None) -> tuple[float, float] | None:
    if ends and not ends[0] <= 0 < ends[1]:
        raise InputError("is not a range [low, high] around zero.")
    return ends


class Convention(BaseModel):
    """The defaults are those of Growing Neural Cellular Automata."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    weights: str = ""
    """What the names of the rule's arrays start with, for a checkpoint that holds several networks."""
    filters: Annotated[tuple[str, ...], AfterValidator(_known)] = ("identity", "sobel_x/8", "sobel_y/8")
    order: Annotated[Literal["interleaved", "blocks"], one_of("interleaved", "blocks")] = "interleaved"
    activation: Annotated[Activation, one_of(*get_args(Activation))] = "relu"
    alive: Annotated[Alive, one_of(*get_args(Alive))] = "both"
    alive_threshold: Annotated[float, checked(Number(0, 1))] = 0.1
    alive_wraps: bool = True
    clamp: Annotated[tuple[float, float] | None, AfterValidator(_ascending)] = None


OF_THE_RULE = (*Convention.model_fields, "fire_rate", "step_size", "padding")
"""The fields that a user's module settles."""


def perceived(network: Network, filters: tuple[str, ...]) -> int:
    """How many inputs these filters give the first layer."""
    return sum(len(part.bias) for part in _parts(network, filters))


def stores_named_kernels(network: Network) -> bool:
    """Whether every kernel in the checkpoint is a multiple of a named one, so that none was learned."""
    named = np.array([each.ravel() / np.linalg.norm(each) for each in KERNELS.values()])
    kernels = np.concatenate([named, *(part.kernels.reshape(-1, 9) for part in network.stored)])
    return bool((abs(kernels @ named.T).max(1) >= 0.9999 * np.linalg.norm(kernels, axis=1)).all())


def build_rule(network: Network, convention: Convention) -> Rule[Floats]:
    channels, names = network.channels, convention.filters
    if network.unused:
        raise left_over(network.unused)
    if not ({STORED, FIRST_LAYER} & set(names) or stores_named_kernels(network)):
        raise InputError(
            f"Run its own code with --module pkg.mod:Class, or put {STORED} among the card's filters. The checkpoint "
            f"holds learned 3x3 kernels, which filters = {list(names)} would leave out."
        )
    if {STORED, FIRST_LAYER} & set(names) and not network.stored:
        raise InputError(f"filters names kernels in the checkpoint, but it holds none for {channels} channels.")
    if perceived(network, names) != network.inputs:
        raise InputError(
            f"The first layer takes {network.inputs} inputs, but filters = {list(names)} on {channels} channels give "
            f"{perceived(network, names)}. Name the right filters in the card."
        )
    parts, (first, *rest) = _parts(network, names), network.layers
    bias = np.concatenate([part.bias for part in parts])
    if FIRST_LAYER in names or any(part.sources is None for part in parts):
        # A full convolution sees each of the nine neighbours through a filter of its own.
        filters = np.eye(9, dtype=np.float32).reshape(9, 1, 3, 3).repeat(channels, 1)
        taps = np.concatenate([_taps(part, channels) for part in parts])
        folded = Layer(first.weight @ taps, first.bias + first.weight @ bias)
        layers = (Layer(taps, bias), first, *rest) if FIRST_LAYER in names else (folded, *rest)
    else:
        by_channel = np.argsort(np.concatenate([np.asarray(part.sources) for part in parts]), kind="stable")
        features = by_channel.reshape(channels, -1).T
        columns = np.arange(len(bias)).reshape(channels, -1).T if convention.order == "interleaved" else features
        filters, weight = np.concatenate([part.kernels for part in parts])[features], first.weight[:, columns.ravel()]
        layers = (Layer(np.ascontiguousarray(weight), first.bias + weight @ bias[features.ravel()]), *rest)
    return Rule(
        filters,
        layers,
        convention.activation,
        convention.alive,
        convention.alive_threshold,
        convention.alive_wraps,
        convention.clamp,
    )


def _parts(network: Network, filters: tuple[str, ...]) -> list[Features]:
    channels = network.channels

    def named(name: str) -> Features:
        return Features(kernel(name)[None].repeat(channels, 0), np.arange(channels), np.zeros(channels, np.float32))

    return [part for name in filters for part in (network.stored if name in (STORED, FIRST_LAYER) else [named(name)])]


def _taps(part: Features, channels: int) -> Floats:
    """[features, 9 * C], by neighbour and then by channel."""
    kernels = part.kernels
    if part.sources is not None:
        kernels = kernels[:, None] * np.eye(channels, dtype=np.float32)[part.sources, :, None, None]
    return kernels.reshape(len(kernels), channels, 9).swapaxes(1, 2).reshape(len(kernels), -1)

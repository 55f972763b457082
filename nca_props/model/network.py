"""Finding the per-cell MLP, and any stored filters, among a checkpoint's arrays. Shapes decide, not names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from textwrap import shorten

import numpy as np

from nca_props.model.arrays import Floats, Ints, Tensors
from nca_props.model.folding import folded
from nca_props.model.leftovers import (
    AVERAGES,
    COMPUTED,
    LAYER_ENDINGS,
    ROLES,
    TRAINING_AIDS,
    Shapes,
    chosen,
    is_learned,
    is_named,
    rival_networks,
    without_bystanders,
)
from nca_props.model.readers.limits import require_finite
from nca_props.model.rule import ALPHA, Layer
from nca_props.records.errors import InputError

MOST_MATRICES = 128
MOST_FILTERS = 16


@dataclass(frozen=True, eq=False)
class Features:
    """What a 3x3 convolution computes: feature i is kernels[i] on channel `sources[i]`, plus bias[i]."""

    kernels: Floats
    """[features, 3, 3], or [features, C, 3, 3] if each feature sees all channels."""
    sources: Ints | None
    bias: Floats


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer[Floats], ...]
    stored: tuple[Features, ...] = ()
    """The 3x3 kernels that the checkpoint holds, in its order."""
    prefix: str = ""
    """What tells its names from those of its twins."""
    twins: tuple[str, ...] = ()
    """The prefixes of other networks of the same shape, such as a moving average."""
    unused: Shapes = field(default_factory=dict)
    """Learned arrays of the step that the rule has no place for."""

    @property
    def channels(self) -> int:
        return len(self.layers[-1].bias)

    @property
    def inputs(self) -> int:
        return int(self.layers[0].weight.shape[1])

    @property
    def shape(self) -> str:
        return "-".join(map(str, [self.inputs, *(len(layer.bias) for layer in self.layers)]))


def find_network(tensors: Tensors, prefix: str = "") -> Network:
    """The largest chain of layers that leads from a cell's perception to its channels, among names with this prefix."""
    arrays = folded({name: array for name, array in chosen(tensors, prefix).items() if array.size})
    if not any(array.ndim for array in arrays.values()):
        raise InputError(f"No array's name starts with weights = {prefix}.")
    views, chain, same_shaped = _rule_among(arrays)
    twins = [other for other in same_shaped if _is_copy(other, chain, views)]
    # Each copy has its own filters too.
    views = {name: view for name, view in views.items() if _nearest(name, [chain, *twins]) is chain}
    widths = {side for name in chain for side in views[name].shape}
    views = without_bystanders(views, chain, widths)
    used = set(chain)

    def bias_of(name: str, size: int) -> Floats:
        found = _bias(name, size, {key: view for key, view in views.items() if key not in used or view.ndim > 1})
        used.update([name, found or name])
        return views[found].astype(np.float32) if found else np.zeros(size, np.float32)

    layers = tuple(Layer(views[name].astype(np.float32), bias_of(name, len(views[name]))) for name in chain)
    channels, stored = len(layers[-1].bias), list[Features]()
    for name, view in views.items():
        if features := _features(view, channels):
            kernels, sources = features
            stored.append(Features(kernels.astype(np.float32), sources, bias_of(name, len(kernels))))
    try:
        require_finite({name: views[name] for name in sorted(used)})
    except InputError as error:
        raise InputError(f"It {error}") from None
    used -= {name for name in used if is_named(name, COMPUTED)}
    unused = {name: view.shape for name, view in views.items() if name not in used and is_learned(name, view, widths)}
    rivals = [chain, *(one for one in same_shaped if one[0] in unused and not is_named(one[0], *ROLES.values()))]
    if len(rivals) > 1 and all(prefixes := [_telling(one, rivals) for one in rivals]):
        raise rival_networks(*prefixes)
    own, *others = (_telling(one, [chain, *twins]) for one in (chain, *twins))
    return Network(layers, tuple(stored), own, tuple(others), unused)


def _rule_among(arrays: Tensors) -> tuple[Tensors, list[str], list[list[str]]]:
    """The arrays in torch's orientation, the names of the rule's layers, and those of others of its shape."""
    for transposed in (False, True):
        views = {name: _oriented(array, transposed) for name, array in arrays.items()}
        if chains := list(_chains(views)):
            break
    else:
        shapes = ", ".join(f"{name} {list(array.shape)}" for name, array in arrays.items() if array.ndim)
        raise InputError(
            f"Run its own code with --module pkg.mod:Class. Its arrays ({shorten(shapes, 200)}) form no per-cell "
            "network from a 3x3 neighbourhood to RGBA and hidden channels. If it does not grow an image, its card must "
            'name its task, as in task = "maze".'
        )
    chain = min(chains, key=lambda names: (is_named(names[0], TRAINING_AIDS), -sum(views[name].size for name in names)))
    sizes = [views[name].shape for name in chain]
    apart = [other for other in chains if {*other}.isdisjoint(chain)]
    return views, chain, [other for other in apart if [views[name].shape for name in other] == sizes]


def _is_copy(other: list[str], chain: list[str], views: Tensors) -> bool:
    """A second network of the same shape could be a gate, but that would not resemble the first."""
    ours, theirs = (views[names[0]].astype(float) for names in (chain, other))
    alike = (ours * theirs).sum() > 0.5 * np.linalg.norm(ours) * np.linalg.norm(theirs)
    return bool(alike) or is_named(other[0], AVERAGES) != is_named(chain[0], AVERAGES)


def _oriented(array: Floats, transposed: bool) -> Floats:
    """In torch's order, outputs first, and without the sides of a 1x1 convolution. TensorFlow's is inputs first."""
    if transposed and array.ndim == 4 and array.shape[:2] in ((1, 1), (3, 3)) and array.shape[2:] != (3, 3):
        array = array.transpose(3, 2, 0, 1)
    elif transposed and array.ndim == 2 and array.shape != (3, 3):
        array = array.T
    return array.reshape(array.shape[:2]) if set(array.shape[2:]) == {1} else array


def _chains(views: Tensors) -> Iterator[list[str]]:
    names = [name for name, view in views.items() if view.ndim == 2 and view.dtype.kind == "f" and min(view.shape) > 3]
    if len(names) > MOST_MATRICES:
        return
    convolutions = [view.shape[:2] for view in views.values() if view.ndim == 4 and view.shape[2:] == (3, 3)]
    for start in names:
        chain, inputs = [start], views[start].shape[1]
        while True:
            last = chain[-1]
            channels = len(views[last])
            convolved = any(
                seen == channels and not (inputs % made and (inputs - seen) % made) for made, seen in convolutions
            )
            filtered = inputs % channels == 0 and 2 <= inputs // channels <= MOST_FILTERS and len(chain) > 1
            if channels > ALPHA and (convolved or filtered):
                yield list(chain)
            at = names.index(last)
            following = [n for n in names[at:] + names[:at] if n not in chain and views[n].shape[1] == channels]
            if not following:
                break
            # Of the layers that fit, the nearest by name; and a square one would have no place later.
            chain.append(max(following, key=lambda n: (len(_prefix([last, n])), len(views[n]) == channels)))


def _bias(name: str, size: int, views: Tensors) -> str | None:
    """The vector that shares the weight's stem (fc.weight, fc.bias) or words (w1, b1), or else comes next."""
    stem, names = name.rpartition(".")[0], list(views)
    fitting = [key for key, view in views.items() if view.shape == (size,) and key.rpartition(".")[0] == stem]
    if stem and sum(key.rpartition(".")[0] == stem and view.ndim > 1 for key, view in views.items()) == 1:
        return next(iter(fitting), None)
    alike = [key for key in fitting if _words(key) == _words(name) != []]
    following = [key for key in fitting if key in names[names.index(name) + 1 :][:1]]
    return next(iter(alike + following), None)


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"\d+|[a-z]{2,}", name.lower()) if word not in LAYER_ENDINGS]


def _features(view: Floats, channels: int) -> tuple[Floats, Ints | None] | None:
    if view.ndim > 4 or view.shape[-2:] != (3, 3):
        return None
    if view.ndim == 4 and view.shape[1] == channels and len(view) > 1:
        seen = view.any((2, 3))
        # Fixed filters are often written as a full convolution that is mostly zeros.
        sources = seen.argmax(1)
        if (seen.sum(1) == 1).all() and len(set(np.bincount(sources, minlength=channels))) == 1:
            return view[np.arange(len(view)), sources], sources
        return view, None
    kernels = view.reshape(-1, 3, 3)
    if len(kernels) % channels == 0 and len(kernels) <= MOST_FILTERS * channels:
        return kernels, np.arange(len(kernels)) // (len(kernels) // channels)
    if len(kernels) <= MOST_FILTERS:
        return kernels.repeat(channels, 0), np.tile(np.arange(channels), len(kernels))
    return None


def _prefix(names: list[str]) -> str:
    levels = zip(*(name.split(".")[:-1] for name in names), strict=False)
    return "".join(parts[0] + "." for parts in takewhile(lambda parts: len(set(parts)) == 1, levels))


def _telling(chain: list[str], chains: list[list[str]]) -> str:
    """The shortest prefix of this chain's names that the other chains lack."""
    shared = max((_prefix([chain[0], other[0]]).count(".") for other in chains if other is not chain), default=-1)
    return "".join(part + "." for part in _prefix(chain).split(".")[:-1][: shared + 1])


def _nearest(name: str, chains: list[list[str]]) -> list[str]:
    return max(chains, key=lambda chain: len(_prefix([name, chain[0]])))

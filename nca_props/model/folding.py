"""Weights that torch saves in parts, put together as its forward pass does."""

import re

import numpy as np

from nca_props.model.arrays import Tensors

PART = re.compile(r"(.*?)(?:parametrizations\.(\w+)\.(?:0\._?)?|(weight|bias)_)(orig|original[01]?|mask|[guv])")
OLD_NAMES = {"original": "orig", "original0": "g", "original1": "v"}


def folded(tensors: Tensors) -> Tensors:
    """Undo weight norm, spectral norm and pruning, as hooks or as parametrizations. Other parts stay as they are."""
    matches = {name: match for name in tensors if (match := PART.fullmatch(name))}
    owners = {name: match[1] + (match[2] or match[3]) for name, match in matches.items()}
    parts: dict[str, Tensors] = {owner: {} for owner in owners.values()}
    for name, match in matches.items():
        parts[owners[name]][OLD_NAMES.get(match[4], match[4])] = tensors[name].astype(np.float32)
    wholes: Tensors = {}
    for owner, found in parts.items():
        match found:
            case {"g": g, "v": v, **rest} if not rest and _spans(g.shape, v.shape):
                across = tuple(axis for axis in range(v.ndim) if not g.ndim or g.shape[axis] == 1)
                wholes[owner] = g * v / np.sqrt((v**2).sum(across, keepdims=True))
            case {"orig": weight, "mask": mask, **rest} if not rest and mask.shape == weight.shape:
                wholes[owner] = weight * mask
            case {"orig": weight, "u": u, "v": v} if (len(u), u.size * v.size) == (len(weight), weight.size):
                wholes[owner] = weight / (u @ weight.reshape(len(u), -1) @ v)
    # A whole takes the place of its parts, and of the copy that a pickled module keeps from its last call.
    names = [owners[name] if owners.get(name) in wholes else name for name in tensors]
    return {name: wholes[name] if name in wholes else tensors[name] for name in names}


def _spans(gain: tuple[int, ...], weight: tuple[int, ...]) -> bool:
    return not gain or (len(gain) == len(weight) and all(a in (1, b) for a, b in zip(gain, weight, strict=True)))

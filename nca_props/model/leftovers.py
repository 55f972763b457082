"""Of the arrays beside a rule, which belong to its step, and which only to its training."""

import re
from typing import TypeAlias

import numpy as np

from nca_props.model.arrays import Floats, Tensors
from nca_props.records.errors import InputError

Shapes: TypeAlias = dict[str, tuple[int, ...]]

LAYER_ENDINGS = ("weight", "bias", "kernel")
"""What torch, Keras and Flax call a layer's arrays."""
AVERAGES = r"\b(ema|swa|avg|averaged?|shadow|teacher)\b"
TRAINING_AIDS = (
    r"\b(disc|discrim\w*|critic|adversar\w*|opt|optim\w*|sched\w*|scaler|loss|losses|criterion|vgg|lpips|perceptual"
    r"|metrics?|callbacks|history|pool|target|seed)\b"
)
COMPUTED = r"\b(parametrizations|orig(?! mod))\b"
"""torch.compile's prefix `_orig_mod` is no such part."""
ROLES = {
    "a norm": r"\b(\w*norm|bn|ln|gn|running)\b",
    "a gate or a gain": r"\b(gat(e|es|ing)|gain|scale|alpha|beta|gamma|leak|rezero)\b",
    "an input besides its state, such as a goal or a position": r"\b(emb\w*|enc|encod\w*|goals?|cond\w*|pos)\b",
    "a weight that its code computes": COMPUTED,
}
"""What the words of a name show an array to be."""


def is_named(name: str, *patterns: str) -> bool:
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    return any(re.search(pattern, words) for pattern in patterns)


def chosen(tensors: Tensors, prefix: str) -> Tensors:
    """The arrays that a card's `weights` names. A whole name wins, so "model" does not take in "model_ema"."""
    whole = f"{prefix}." if any(name.startswith(f"{prefix}.") for name in tensors) else prefix
    return {name: array for name, array in tensors.items() if name.startswith(whole)}


def saved_settings(tensors: Tensors) -> dict[str, float]:
    """Single numbers by the last part of their names. A scheduler has a step_size too, which is left out."""
    paths = {name: name.rpartition(".") for name, array in tensors.items() if not array.ndim}
    return {key: tensors[name].item() for name, (owner, _, key) in paths.items() if not is_named(owner, TRAINING_AIDS)}


def without_bystanders(arrays: Tensors, chain: list[str], widths: set[int]) -> Tensors:
    """Leave out moving averages, optimizers, and the networks that only judged the rule's pictures."""
    ours, groups = chain[0].split("."), dict[str, list[str]]()
    for name in arrays:
        parts = name.split(".")
        shared = next((at for at, pair in enumerate(zip(parts, ours, strict=False)) if len({*pair}) > 1), len(ours))
        if name in chain or not is_named(".".join(parts[shared:]), AVERAGES, TRAINING_AIDS):
            groups.setdefault(".".join(parts[: shared + 1]), []).append(name)

    def judges_pictures(names: list[str]) -> bool:
        shapes = [arrays[name].shape for name in names if arrays[name].ndim > 1]
        if len(shapes) < 2 or shapes[0][1] > 4 or _role(names[0]):
            return False
        return shapes[-1][0] not in widths or shapes[-1][0] > 2 * min(widths)

    kept = {name for names in groups.values() if not judges_pictures(names) for name in names}
    return {name: array for name, array in arrays.items() if name in kept or name in chain}


def is_learned(name: str, array: Floats, widths: set[int]) -> bool:
    """Whether it is a layer's, or has a rule's name or sizes. Settings are saved as Python's float64 numbers."""
    if array.ndim and name.endswith(LAYER_ENDINGS):
        return array.dtype.kind == "f"
    sides = {*array.shape}
    fits_rule = bool(sides & widths) and sides <= widths | {1, 3, 5, 7}
    return array.dtype.kind == "f" and array.dtype != np.float64 and (fits_rule or _role(name) is not None)


def left_over(unused: Shapes) -> InputError:
    def role(name: str) -> str | None:
        shape = unused[name]
        if len(shape) > 2 and shape[-1] == shape[-2] in (5, 7, 9):
            return f"{shape[-1]}x{shape[-1]} kernels"
        return _role(name) or ("a norm" if len(shape) == 1 and name.endswith("weight") else None)

    roles = " and ".join(dict.fromkeys(filter(None, map(role, unused)))) or "another layer"
    names = ", ".join(list(unused)[:3]) + f" and {len(unused) - 3} more" * (len(unused) > 3)
    return InputError(
        f"Run its own code with --module pkg.mod:Class. Its step seems to have {roles}, which the built-in rule has no "
        f"place for ({names}), so the rule alone would be another model. If the step does not use them, give the "
        'prefix of the arrays that it does use in the card, as in weights = "model.", or save those alone.'
    )


def rival_networks(*prefixes: str) -> InputError:
    choices = " or ".join(f'weights = "{prefix}"' for prefix in prefixes)
    return InputError(
        f"It holds {len(prefixes)} unlike networks of one shape. If its step uses one, put {choices} in the card. "
        "If it uses more, run its own code with --module pkg.mod:Class."
    )


def twins_note(tested: str, *others: str) -> str:
    """From the prefixes of a checkpoint's copies of one network."""
    return (
        f'The checkpoint holds {len(others) + 1} networks of one shape, and "{tested}" is tested. '
        f'For another, put weights = "{others[0]}" in the card.'
    )


def _role(name: str) -> str | None:
    return next((role for role, pattern in ROLES.items() if is_named(name, pattern)), None)

"""The conventions that people use, each with a rarity: roughly, how many times it halves the odds."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from nca_props.model.arrays import Floats
from nca_props.model.convention import FIRST_LAYER, STORED, kernel, perceived, stores_named_kernels
from nca_props.model.network import Network
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.growing import Fields
from nca_props.tasks.growth.target import TURNS, looks_premultiplied, scaled_shape

Options: TypeAlias = dict[str, dict[Any, int]]
"""By field, each value's rarity. The common value comes first."""

GRADIENTS = {
    "sobel_{}/8": 0, "sobel_{}": 1, "sobel_{}/4": 4, "scharr_{}/32": 4, "scharr_{}/16": 5, "scharr_{}": 5,
    "sobel_{}/2": 6, "sobel_{}/16": 6,
}  # fmt: skip
"""Their signs and their order need no candidates: a wrong one grows the pattern mirrored or turned."""
LAPLACIANS = {
    "laplacian": 0, "laplacian/16": 1, "laplacian/8": 1, "laplacian_4": 1, "laplacian_8": 2, "laplacian_8/8": 2,
    "laplacian/4": 3, "laplacian/12": 3, "laplacian_4/4": 3, "laplacian_4/8": 3, "-laplacian_4": 4, "-laplacian_8": 4,
}  # fmt: skip
RULE_OPTIONS: Options = {
    "order": {"interleaved": 0, "blocks": 0},
    "seed": {"alpha+hidden": 0, "alpha": 2, "ones": 3},
    "alive": {"both": 0, "after": 4, "before": 5, "gate": 5, "none": 7},
    "clamp": {None: 0, (-1, 1): 4, (0, 1): 5, (-10, 10): 6, (-2, 2): 7, (-3, 3): 7, (-5, 5): 7},
    "activation": {"relu": 0, "leaky_relu": 5, "tanh": 7, "gelu": 7, "silu": 7, "elu": 8, "sigmoid": 9},
    "padding": {"zeros": 0, "circular": 6, "replicate": 9, "reflect": 9},
}
UNUSUAL = 4
"""From this rarity on, a value must fit better to be believed."""
LARGE_IMAGE = 80
"""Few models are trained on a longer side."""
TRAINING_SIDES = (40, 32, 64, 28, 48, 24, 20, 16, 36, 50, 56)
"""What images are scaled to, the most common first."""


def rule_options(card: GrowthCard, network: Network) -> Options:
    """The card's own fire rate and step size come first: they may be the checkpoint's."""

    def led_by(usual: float, others: list[float], rarity: int) -> dict[float, int]:
        return {usual: 0} | {other: rarity for other in others if other != usual}

    # Some code fires where a draw exceeds its rate.
    rates = led_by(card.fire_rate, [round(1 - card.fire_rate, 6) or 1.0, 0.5, 1.0], 3)
    sizes = led_by(card.step_size, [1.0, 0.5, 0.1, 2.0], 7)
    return {"filters": filter_options(network), **RULE_OPTIONS, "fire_rate": rates, "step_size": sizes}


def target_options(card: GrowthCard, image: Floats, scalable: bool) -> Options:
    """A model trained on a canvas with no margin may lean on its walls, so the image's own sizes are canvases too."""
    own = scaled_shape(image.shape, card.target_size)
    canvases = {own: 3} if (np.array(own) < card.canvas).all() else {}
    if scalable:
        least = 8 if image[..., ALPHA].min() < 1 else 1 if max(own) > LARGE_IMAGE else 5
        shapes = [(n, n) if nearly_square(image) else scaled_shape(image.shape, n) for n in TRAINING_SIDES]
        canvases |= {shape: least + rank // 4 for rank, shape in enumerate(shapes) if shape not in (own, card.canvas)}
    options: Options = {"canvas": {card.canvas: 0} | canvases}
    if (image[..., :ALPHA] * image[..., ALPHA:] * (1 - image[..., ALPHA:])).any():
        colours = ["premultiplied", "straight"][:: -1 if looks_premultiplied(image) else 1]
        options["colour"] = dict(zip(colours, (0, 2), strict=True))
    return options


def nearly_square(image: Floats) -> bool:
    """Training often stretches such an image to a square."""
    return bool(max(image.shape[:2]) < 1.2 * min(image.shape[:2]))


def filter_options(network: Network) -> dict[tuple[str, ...], int]:
    """The filters that give the first layer as many inputs as it takes."""
    options: dict[tuple[str, ...], int] = {}
    if network.stored:
        options = {(STORED,): 0, ("identity", STORED): 0, (STORED, "identity"): 2}
        if any(part.sources is None for part in network.stored):
            options = {(FIRST_LAYER,): 0} | options
    others: dict[tuple[str, ...], int] = {(name,): rarity for name, rarity in LAPLACIANS.items()}
    for gradient, rarity in GRADIENTS.items():
        pair = gradient.format("x"), gradient.format("y")
        others |= {pair: rarity} | {(*pair, name): rarity + more for name, more in LAPLACIANS.items()}
        options[pair] = rarity + 1
    for names, rarity in others.items():
        options |= {("identity", *names): rarity, (*names, "identity"): rarity + 3}
        if len(names) == 3:
            options |= {("identity", names[2], *names[:2]): rarity + 3, names: rarity + 6}
    fitting = {names: rarity for names, rarity in options.items() if perceived(network, names) == network.inputs}
    stored = {names: rarity for names, rarity in fitting.items() if is_stored(names)}
    if not stores_named_kernels(network):
        fitting = stored
    elif stored:
        # The code may still scale the kernels that it stores, or add others.
        fitting = {names: rarity + UNUSUAL for names, rarity in fitting.items()} | stored
    return dict(sorted(fitting.items(), key=lambda option: option[1]))


def is_stored(filters: tuple[str, ...]) -> bool:
    return bool({STORED, FIRST_LAYER} & set(filters))


def rescaled(filters: tuple[str, ...], gain: float) -> tuple[str, ...]:
    """Named filters, all but the identity stronger by that gain."""
    parts = (name.partition("/") for name in filters)
    return tuple(name if name == "identity" else f"{name}/{float(by or 1) / gain:.3f}" for name, _, by in parts)


def by_rarity(options: Options, rarest: int) -> Iterator[Fields]:
    """Every combination up to that total rarity, the most common first."""

    def totalling(total: int, keys: list[str]) -> Iterator[dict[str, Any]]:
        if not keys:
            yield from [{}] * (total == 0)
            return
        for value, rarity in options[keys[0]].items():
            if rarity <= total:
                yield from ({keys[0]: value} | rest for rest in totalling(total - rarity, keys[1:]))

    for total in range(rarest + 1):
        yield from totalling(total, list(options))


def neighbours(fields: Fields, options: Options, keys: list[str]) -> list[tuple[str, Fields]]:
    """What differs from these fields in one of the keys, the most common first."""
    changes = [(rarity, key, value) for key in keys for value, rarity in options[key].items() if value != fields[key]]
    return [(key, {**fields, key: value}) for _, key, value in sorted(changes, key=lambda change: change[0])]


def turned_filters(filters: tuple[str, ...], turn: int) -> tuple[str, ...]:
    """The filters under which the rule grows y(p) = x(TURNS[turn] @ p), where it grew x."""
    if not turn:
        return filters
    rows, columns = np.tensordot(TURNS[turn], np.mgrid[-1:2, -1:2], 1) + 1

    def turned(name: str) -> str:
        plain = name.removeprefix("-")
        names = (sign + plain.replace(*axes) for sign in ("", "-") for axes in (("_x", "_y"), ("_y", "_x")))
        return next(other for other in names if (kernel(other) == kernel(name)[rows, columns]).all())

    return tuple(map(turned, filters))

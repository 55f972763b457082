"""The conventions that people use, each with a rarity: roughly, how many times it halves the odds."""

from collections.abc import Iterator
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from nca_props.model.arrays import Ints
from nca_props.model.convention import FIRST_LAYER, STORED, kernel, perceived, stores_named_kernels
from nca_props.model.network import Network
from nca_props.tasks.growth.inference.growing import Fields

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
}
TURNS: list[Ints] = [np.diag(signs)[::order] for order in (1, -1) for signs in product((1, -1), repeat=2)]
"""The symmetries of a square, as matrices on (row, column). The first is the identity."""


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
    if not stores_named_kernels(network):
        options = {names: rarity for names, rarity in options.items() if {STORED, FIRST_LAYER} & set(names)}
    fitting = {names: rarity for names, rarity in options.items() if perceived(network, names) == network.inputs}
    return dict(sorted(fitting.items(), key=lambda option: option[1]))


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

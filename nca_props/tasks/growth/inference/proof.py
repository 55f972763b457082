"""Showing that a user's module computes a rule that the fast engine knows, so that the engine can stand in for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor

from nca_props.model.convention import FIRST_LAYER, STORED, Convention, build_rule
from nca_props.model.network import Network
from nca_props.model.rule import ALPHA, Activation, Alive, Padding
from nca_props.model.step import change, step
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.candidates import TURNS, filter_options, turned_filters
from nca_props.tasks.growth.inference.growing import Fields
from nca_props.tasks.growth.inference.probing import Probed, numbers_of

TOLERANCE = 1e-4
"""Relative to the largest value in a cell, or to 1."""
SMALL = 40, 28
LARGE = 256, 200
"""Whatever depends on position should show somewhere on a canvas as large as any that is searched."""


@dataclass(frozen=True)
class Proof:
    fields: Fields
    states: int
    difference: float


@dataclass(frozen=True, eq=False)
class Example:
    state: Tensor
    fires: Tensor
    result: Tensor


def prove(probed: Probed, network: Network, card: GrowthCard, stated: Fields) -> Proof | None:
    """A rule, within what the card states, whose plain step equals the module's on every example."""
    calling = probed.step.calling
    if probed.inputs or "canvas" in calling.fixed or calling.channels != network.channels:
        return None
    examples: list[Example] = []
    for perception in _perceptions(probed, network, card, stated):
        if not _fires_independently(probed):
            return None
        examples = examples or list(_examples(probed))
        thresholds = dict.fromkeys([card.alive_threshold, *numbers_of(probed.step.module).values(), 0.0])
        options: dict[str, Any] = {
            "alive": get_args(Alive),
            "alive_threshold": thresholds,
            "padding": get_args(Padding),
        }
        options |= {"alive_wraps": (True, False), "clamp": [_clamp(probed)]}
        options |= {key: [getattr(card, key)] for key in options if key in stated}
        for values in product(*options.values()):
            fields = {**perception, **dict(zip(options, values, strict=True))}
            candidate, worst = card.model_copy(update=fields), 0.0
            rule = build_rule(network, candidate).convert(torch.tensor)
            for example in examples:
                ours = step(rule, example.state, example.fires, candidate.padding, candidate.step_size)
                scale = torch.maximum(ours.abs(), example.state.abs()).amax(1, keepdim=True).clamp(min=1)
                worst = max(worst, float(((ours - example.result).abs() / scale).nan_to_num(np.inf).max()))
                if worst > TOLERANCE:
                    break
            else:
                if candidate.padding != "circular":
                    # The module never wrapped, so it showed nothing of this.
                    del fields["alive_wraps"]
                return Proof(fields, len(examples), worst)
    return None


def _perceptions(probed: Probed, network: Network, card: GrowthCard, stated: Fields) -> Iterator[Fields]:
    """The filters, order, activation and step size that explain the change of a few cells in the open."""
    example = _example(probed, probed.lively(SMALL), 0)
    inner = (example.fires & (example.result != 0).any(1))[0, 0, 1:-1, 1:-1].nonzero()[:8]
    if not len(inner):
        return
    around = torch.stack([example.state[0, :, y : y + 3, x : x + 3] for y, x in inner])
    after = torch.stack([example.result[0, :, y + 1, x + 1] for y, x in inner])
    unclamped = (example.result.min() < after) & (after < example.result.max())
    changed = (after - around[..., 1, 1])[unclamped]

    def among(key: str, values: Any) -> Any:
        return [getattr(card, key)] if key in stated else values

    for filters, order in product(among("filters", filter_options(network)), among("order", ("interleaved", "blocks"))):
        rule = build_rule(network, Convention(filters=filters, order=order)).convert(torch.tensor)
        turns = TURNS[:1] if "filters" in stated or {STORED, FIRST_LAYER} & set(filters) else TURNS
        kernels = torch.stack([rule.filters[..., *(np.tensordot(turn, np.mgrid[-1:2, -1:2], 1) + 1)] for turn in turns])
        perception = torch.einsum("tfcyx,ncyx->tnfc", kernels, around).flatten(2)
        for activation in among("activation", get_args(Activation)):
            ours = change(replace(rule, activation=activation), perception)[:, unclamped]
            sizes = ours @ changed / (ours**2).sum(1)
            close = (sizes[:, None] * ours - changed).norm(dim=1) < 1e-3 * changed.norm()
            for turn in close.nonzero().flatten().tolist()[:1]:
                size = card.step_size if "step_size" in stated else float(f"{sizes[turn]:.4g}")
                if 0.001 <= size <= 100:
                    filters_used = turned_filters(filters, turn)
                    yield {"filters": filters_used, "order": order, "activation": activation, "step_size": size}


def _example(probed: Probed, state: Tensor, rng: int, fire_rate: float | None = None) -> Example:
    """The module's mask shows on a lively state, and the same rng draws it again."""
    lively = probed.lively((state.shape[2], state.shape[3]))
    fires = (probed(lively, rng, fire_rate) != lively).any(1, keepdim=True)
    return Example(state, fires, probed(state, rng, fire_rate))


def _examples(probed: Probed) -> Iterator[Example]:
    """Random states with scattered life around the threshold, from faint to huge, and then a growing seed."""
    generator, channels = torch.Generator().manual_seed(1), probed.step.calling.channels
    kinds = [(SMALL, scale, share) for scale in (0.3, 0.02, 3, 300) for share in (0.1, 0.6)]
    for rng, (canvas, scale, share) in enumerate([*kinds, (probed.canvas, 0.1, 0.2), (LARGE, 0.1, 0.2)]):
        state = scale * torch.randn(1, channels, *canvas, generator=generator)
        alpha, kept = torch.rand(2, *canvas, generator=generator)
        state[0, ALPHA] = alpha * max(scale, 0.25) * (kept < share)
        yield _example(probed, state, rng)
    state = torch.zeros(1, channels, *SMALL)
    state[0, ALPHA:, SMALL[0] // 2, 6] = 1
    for rng in range(40):
        example = _example(probed, state, rng)
        if not (state := example.result).isfinite().all():
            break
        yield example
    if probed.step.calling.dial:
        # Some modules scale their update by the rate.
        yield _example(probed, probed.lively(SMALL), 0, 0.25)


def _clamp(probed: Probed) -> tuple[float, float] | None:
    state = (probed.lively(SMALL) - 0.5) * 1e5
    state[:, ALPHA] = 1e4
    result = probed(state, 0)
    low, high = round(float(result.min()), 6), round(float(result.max()), 6)
    return (low, high) if -5e3 < low <= 0 < high < 5e3 else None


def _fires_independently(probed: Probed) -> bool:
    """Whether each cell and each step seems to have a draw of its own, at the same rate, as in the engine."""
    state, rate = probed.lively(SMALL), probed.fire_rate
    masks = torch.cat([(probed(state, rng) != state).any(1) for rng in range(24)]).float()
    if rate == 1:
        return bool(masks.all())
    scores = (masks - masks.mean()) / (rate * (1 - rate)) ** 0.5
    neighbours = [(scores * scores.roll(1, side)).sum() / scores.numel() ** 0.5 for side in range(3)]
    lines = [
        scores.sum(sides) / (scores.numel() / scores.shape[3 - sum(sides)]) ** 0.5 for sides in ((0, 1), (0, 2), (1, 2))
    ]
    return all(bool(score.abs().max() < 5) for score in neighbours + lines)

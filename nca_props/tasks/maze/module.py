"""The user's own module as a maze automaton. How it fires is found by calling it, not assumed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nca_props.model.arrays import Tensors
from nca_props.model.own_code import blamed_on, build_module, parameters, seeded
from nca_props.records.errors import InputError
from nca_props.tasks.maze.card import MazeCard
from nca_props.tasks.maze.grid import Maze
from nca_props.tasks.maze.rules import Automaton, convolutions, first_state, planes, restored

STEP_COUNTS = ("steps", "n_steps", "num_steps")
DISTANCE_FIELD_CHANNELS = 16
PROBES = ("S...#./.##.../...#../#.#..#/....#./.#...G", "..#..G/....#./#.#.../..S.#./.#..../...#..")


def own_automaton(given: Any, tensors: Tensors, card: MazeCard, device: str) -> Automaton:
    module, channels = build_module(given, tensors, device), card.channels or _channels(tensors, card)
    once = {name: 1 for name in STEP_COUNTS if name in parameters(module)}
    seen = planes([Maze.of(text) for text in PROBES], card, device)
    with seeded(0, device):
        state = first_state(seen, channels, card)
        state = state + torch.rand_like(state) / 8
        state = state if card.masks else restored(state, seen)

    def probe(step: Callable[..., Any], rng: int, count: int = len(PROBES)) -> Tensor:
        with seeded(rng, device), torch.no_grad():
            return _update(step, card, seen[:count], state[:count])

    def synchronous(step: Callable[..., Any]) -> bool:
        return _same(probe(step, 1), probe(step, 2))

    plain = partial(module, **once)
    # Some modules fire where a draw exceeds their rate, so that 0 is the one that makes every cell fire.
    dialled = [partial(_at_rate, module, once, rate) for rate in (1.0, 0.0) if _has_rate(module)]
    moving = [step for step in dialled if not _same(probe(step, 1), state)]
    step = next(filter(synchronous, [*moving, plain]), None)
    if step is None:
        return Automaton(lambda seen: partial(_update, plain, card, seen), channels, "module", True, True)
    alone = not _same(probe(step, 1)[:1], probe(step, 1, 1))
    return Automaton(lambda seen: partial(_update, step, card, seen), channels, "module", alone)


def _update(step: Callable[..., Any], card: MazeCard, seen: Tensor, state: Tensor) -> Tensor:
    parts = ([seen, state] if card.inputs_first else [state, seen]) if card.masks else [state]
    # A copy in the usual layout, which the module may view or overwrite.
    given = torch.cat(parts, 1).contiguous()
    contract = f"Under {card.convention} it must map {list(given.shape)} to {list(state.shape)}."
    with blamed_on("The module", f"{contract} Check the card's convention, inputs and channels."):
        result = step(given)
    if not isinstance(result, Tensor) or result.shape != state.shape:
        shown = list(result.shape) if isinstance(result, Tensor) else f"a {type(result).__name__}"
        raise InputError(f"The module returned {shown}. {contract}")
    return result.float() if card.masks else restored(result.float(), seen)


def _has_rate(module: Any) -> bool:
    return "fire_rate" in parameters(module) or isinstance(getattr(module, "fire_rate", None), int | float)


def _at_rate(module: Any, arguments: dict[str, int], rate: float, given: Tensor) -> Any:
    if "fire_rate" in parameters(module):
        return module(given, fire_rate=rate, **arguments)
    own, module.fire_rate = module.fire_rate, rate
    try:
        return module(given, **arguments)
    finally:
        module.fire_rate = own


def _channels(tensors: Tensors, card: MazeCard) -> int:
    if not card.masks:
        return DISTANCE_FIELD_CHANNELS
    try:
        return len(convolutions(tensors, card)[-1].bias)
    except InputError:
        raise InputError("The size of the module's state is unknown. Give it as `channels` in the card.") from None


def _same(one: Tensor, other: Tensor) -> bool:
    return torch.allclose(one, other, rtol=1e-4, atol=1e-6, equal_nan=True)

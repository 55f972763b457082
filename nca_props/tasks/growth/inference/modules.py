"""A user's module as a growth model: where it keeps alpha, what it returns, and the card that it implies."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_props.engine.choice import engine_for
from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Tensors
from nca_props.model.calling import Calling
from nca_props.model.convention import Convention
from nca_props.model.custom import Custom
from nca_props.model.own.opening import Contract, OwnModel, open_module
from nca_props.model.own.samples import SampleDraws
from nca_props.model.program import Draw, Fire
from nca_props.model.rule import ALPHA
from nca_props.model.tracing import facts
from nca_props.records.errors import InputError
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.growing import Fields
from nca_props.tasks.growth.inference.infer import Inferred

_last_opened: list[tuple[Any, Tensors, Any, OwnModel]] = []
"""Loading asks for the same model three times: for its facts, to grow it, and to test it."""


def measure(
    card: GrowthCard, stated: Fields, tensors: Tensors, custom: Custom, sizes: list[tuple[int, int]]
) -> Inferred:
    """`sizes` are canvases to fall back on, for a module that runs only on the one it was trained on."""
    opened = partial(_opened, tensors, custom, "cpu", [card.canvas, *([] if "canvas" in stated else sizes)])
    model = opened(card, None)
    if model.channels <= ALPHA:
        raise InputError(f"Your module takes {model.channels} channels, and growth needs at least the four of RGBA.")
    calling, found = _calling(model), Inferred()
    if calling.order or calling.returns != "state":
        card = card.model_copy(update={"padding": model.own.padding})
        model = opened(card, calling)
    if model.program and not model.step.takes_step_size:
        model = replace(model, own=replace(model.own, step_size=facts.step_size(model.program)))
    model.refuse_contradictions(card, stated)
    # A module that must be told its rate has none of its own.
    told = calling.returns == "change" or 0.5 in model.step.call.arguments.values()
    found.set("assumed" if told else "inferred", {"fire_rate": model.fire_rate})
    found.set("inferred" if model.padding else "assumed", {"padding": model.own.padding})
    found.set("inferred", {"step_size": model.own.step_size} if "step_size" not in model.fixed else {})
    found.set("inferred", {"calling": calling.model_copy(update={"fixed": dict(model.fixed)})})
    if "canvas" in model.fixed:
        canvases = card.canvas, (max(card.canvas),) * 2, model.grid
        found.set("inferred", {"canvas": next(filter(model.step.call.accepts, canvases))})
    found.notes = [*_adaptations(calling, card), *model.notes]
    if "fire_rate" in stated and abs(card.fire_rate - model.fire_rate) > 0.02 and not told:
        found.notes.append(f"Your module fires {model.fire_rate:.0%} of its cells, and is run at the card's fire_rate.")
    if calling.returns == "state" and (
        unused := [k for k in Convention.model_fields if k in stated and k != "weights"]
    ):
        found.notes.append(f"Your module decides the step, so the card's {', '.join(unused)} are not used.")
    found.fields = {key: value for key, value in found.fields.items() if key not in stated}
    found.origins = {key: origin for key, origin in found.origins.items() if key not in (*stated, "calling")}
    return found


def growth_model(card: GrowthCard, tensors: Tensors, custom: Custom, device: str) -> OwnModel:
    if custom.module is None:
        raise InputError("It was run through your own module. Name that again with --module pkg.mod:Class.")
    assert card.calling
    model = _opened(tensors, custom, device, [card.canvas], card, card.calling).named_by(card)
    # A CPU gains nothing from a batch of canvases, and its rounding can change with one.
    return replace(model, alone=model.alone or device == "cpu")


def module_engine(card: GrowthCard, tensors: Tensors, custom: Custom, device: str) -> Engine:
    return engine_for(growth_model(card, tensors, custom, device), device)


def _opened(
    tensors: Tensors, custom: Custom, device: str, grids: list[tuple[int, int]], card: GrowthCard, found: Calling | None
) -> OwnModel:
    axes = {axis.key: axis.origin for axis in custom.axes if not axis.shock}
    order, returns = (found.order, found.returns) if found else ((), "state")
    terms = device, card.weights, axes, order, returns
    if not any(code is custom.module and held is tensors and same == terms for code, held, same, _ in _last_opened):
        applied = None if returns == "state" else _applied(card, returns == "change")
        contract = Contract(grids, found.channels if found else None, axes=axes, order=order, applied=applied)
        _last_opened[:] = [
            (custom.module, tensors, terms, open_module(custom.module, tensors, contract, card.weights, device))
        ]
    return _last_opened[0][-1]


def _calling(model: OwnModel) -> Calling:
    assert model.sketch
    alive, order, returns = facts.alive_channels(model.sketch), [], "state"
    if alive and ALPHA not in alive and (alive[0] < ALPHA or not _grows_alpha(model)):
        order = [channel for channel in range(model.channels) if channel != alive[0]]
        order.insert(ALPHA, alive[0])
    if not alive and facts.returns_change(model.sketch) and not _grows_alpha(model):
        draws = [each for each in model.sketch.instructions if isinstance(each, Fire | Draw)]
        masked = any(
            isinstance(each, Fire) or (each.kind == "uniform" and each.width <= model.channels) for each in draws
        )
        returns = "masked change" if masked else "change"
    return Calling.model_validate({"channels": model.channels, "order": order, "returns": returns})


@torch.no_grad()
def _grows_alpha(model: OwnModel) -> bool:
    """Whether, taken as it is, it grows from a seed a shape that is opaque in channel 3, with colours to match."""
    grid = model.grid if "canvas" in model.fixed else (56, 56)
    state = torch.zeros(1, model.channels, *grid)
    state[0, ALPHA:, grid[0] // 2, grid[1] // 2] = 1
    for step in range(32):
        state = model(state, model.own, SampleDraws(grid, step))
    colours, alpha = state[0, :ALPHA], state[0, ALPHA]
    fits = (alpha > -0.2) & (alpha < 1.4) & (colours.abs().amax(0) < alpha + 0.3)
    return bool(fits.float().mean() > 0.9 and alpha.max() > 0.7 and alpha.min() < 0.1)


def _applied(card: GrowthCard, masks: bool) -> Callable[[Tensor, Tensor], Tensor]:
    """What the training loop is taken to have done with the change."""

    def living(state: Tensor) -> Tensor:
        wall = "circular" if card.padding == "circular" and card.alive_wraps else "constant"
        return F.max_pool2d(F.pad(state[:, ALPHA : ALPHA + 1], (1, 1, 1, 1), wall), 3, 1) > card.alive_threshold

    def applied(state: Tensor, change: Tensor) -> Tensor:
        change = change * (torch.rand_like(state[:, :1]) < 0.5) if masks else change
        change = change * living(state) if card.alive == "gate" else change
        new = state + (change if card.step_size == 1 else change * card.step_size)
        new = new.clamp(*card.clamp) if card.clamp else new
        new = new * living(new) if card.alive in ("both", "after") else new
        return new * living(state) if card.alive in ("both", "before") else new

    return applied


def _adaptations(calling: Calling, card: GrowthCard) -> list[str]:
    notes = []
    if calling.order:
        *colours, alpha = calling.order[: ALPHA + 1]
        notes.append(
            f"Your module's alive mask reads channel {alpha}, so that is taken for alpha, and {colours} for RGB."
        )
    if calling.returns != "state":
        notes.append(
            "Your module returns only the change. It is added to the state of the cells that fire, under the card's "
            f"alive = {card.alive} and alive_threshold = {card.alive_threshold:g}."
        )
    return notes

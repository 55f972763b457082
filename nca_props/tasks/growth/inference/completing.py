"""From what the user gave to a growth subject whose card has every field."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from nca_props.engine.choice import engine_for
from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Floats, Tensors
from nca_props.model.card import card_path, read_marks, validate
from nca_props.model.convention import Convention, build_rule
from nca_props.model.custom import Custom
from nca_props.model.network import Network, find_network
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.infer import INFERRED, Inferred, infer, roomy_canvas
from nca_props.tasks.growth.inference.wording import left_over, summary
from nca_props.tasks.growth.target import as_trained, read_target

LARGEST_TRIED = 288
"""An image that needs a larger canvas is taken for one that training scaled down, unless the card gives the canvas."""
UNKNOWN_SIDE, OWN_CODE_SIDE = 128, 96
"""The canvas that candidates grow on if the pattern's size is unknown. A module pays for every cell of it."""
UNMARKED = ("format", "task", "training_step", "training", "claims", "target", "calling")
OF_THE_RULE = (*Convention.model_fields, "fire_rate", "step_size", "padding")
OF_THE_TARGET = ("target_size", "background", "target_offset", "colour", "canvas", "steps")


def complete(subject: Subject, checkpoint: Path, target_path: Path | None, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field, and the target."""
    where = card_path(checkpoint)
    if "calling" in subject.card:
        raise InputError(f"{where}: calling is not a card key. Your module is probed each time it is given.")
    card = validate(GrowthCard, {"canvas": UNKNOWN_SIDE} | subject.card, where)
    named = card.target_path(checkpoint)
    image = read_target(path) if (path := target_path or named) else None

    marks = read_marks(where) if subject.card and not subject.bundled else {}
    # What an earlier inference wrote gives way to better evidence: the module itself, or another target.
    other_target = target_path and (not named or target_path.resolve() != named.resolve())
    stale = OF_THE_RULE * (custom.module is not None) + OF_THE_TARGET * bool(other_target)
    if other_target and marks.get("filters") == "ambiguous":
        stale += ("filters",)
    stated = {key: value for key, value in subject.card.items() if not (key in marks and key in stale)}
    try:
        found = _worked_out(stated, subject.tensors, image, custom)
    except InputError as error:
        raise InputError(f"{checkpoint}: {error}") from None

    fields = validate(GrowthCard, stated | found.fields, where).model_dump(mode="json")
    origins = {key: "assumed" for key in fields if key not in stated and key not in UNMARKED}
    origins |= {key: mark for key, mark in marks.items() if key in stated and key in fields} | found.origins
    news = {key: origin for key, origin in found.origins.items() if fields[key] != subject.card.get(key)}
    notes = [*summary(fields, news, bool(subject.card)), *found.notes]
    return replace(subject, card=fields, target=found.target, origins=origins, notes=notes)


def _worked_out(stated: dict[str, Any], tensors: Tensors, image: Floats | None, custom: Custom) -> Inferred:
    card = GrowthCard.model_validate({"canvas": UNKNOWN_SIDE} | stated)
    target = None if image is None else as_trained(image, card)
    measured = Inferred()
    if custom.module is not None:
        from nca_props.tasks.growth.inference.modules import measure

        sizes = [] if target is None else [(target.shape[0], target.shape[1])]
        measured = measure(_on_trial_canvas(card, target, stated, True), stated, tensors, custom, sizes)
    elif unpassed := [axis.key for axis in custom.axes if not axis.shock]:
        raise InputError(f"The axis {unpassed[0]} has no shock, so it is an argument of your module. Give the module.")
    stated = stated | measured.fields
    card = card.model_copy(update=measured.fields)
    network = None if card.calling else find_network(tensors, card.weights)

    if target is not None and (set(INFERRED) - set(OF_THE_RULE * bool(card.calling))) <= set(stated):
        canvas = card.canvas if "canvas" in stated else roomy_canvas(target, card.target_offset)
        found = Inferred({"canvas": canvas}, target=target)
    else:
        card = _on_trial_canvas(card, target, stated, not network)
        found = infer(card, stated, tensors, network, image, custom, _engines(card, network, tensors, custom))
    notes = measured.notes + found.notes + (left_over(network, custom.module is None) if network else [])
    return Inferred(measured.fields | found.fields, measured.origins | found.origins, notes, found.target)


def _on_trial_canvas(card: GrowthCard, target: Floats | None, stated: dict[str, Any], own_code: bool) -> GrowthCard:
    if "canvas" in stated:
        return card
    canvas = None if target is None else roomy_canvas(target, card.target_offset)
    if not canvas or max(canvas) > LARGEST_TRIED:
        canvas = (OWN_CODE_SIDE, OWN_CODE_SIDE) if own_code else (UNKNOWN_SIDE, UNKNOWN_SIDE)
    return card.model_copy(update={"canvas": canvas})


def _engines(
    card: GrowthCard, network: Network | None, tensors: Tensors, custom: Custom
) -> Callable[[GrowthCard], Engine]:
    if network:
        return lambda candidate: engine_for(build_rule(network, candidate))
    from nca_props.tasks.growth.inference.modules import module_engine

    engine = module_engine(card, tensors, custom, "cpu")
    return lambda _: engine

"""From what the user gave to a growth subject whose card has every field."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from nca_props.engine.choice import engine_for
from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Floats, Tensors
from nca_props.model.card import card_path, validate
from nca_props.model.convention import OF_THE_RULE, build_rule
from nca_props.model.custom import Custom
from nca_props.model.network import Network, find_network
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.growing import Fields
from nca_props.tasks.growth.inference.infer import (
    INFERRED,
    Inferred,
    error_as_stated,
    infer,
    roomy_canvas,
    saved_numbers,
    shown,
)
from nca_props.tasks.growth.inference.question import Question
from nca_props.tasks.growth.inference.search import COMFORTABLE, DECISIVE, GROWS
from nca_props.tasks.growth.inference.wording import copies, summary
from nca_props.tasks.growth.target import as_trained, read_target

LARGEST_TRIED = 288
"""An image that needs a larger canvas is taken for one that training scaled down, unless the card gives the canvas."""
UNKNOWN_SIDE, OWN_CODE_SIDE = 128, 96
"""The canvas that candidates grow on if the pattern's size is unknown. A module pays for every cell of it."""
UNMARKED = ("format", "task", "training_step", "training", "claims", "target", "calling", "needs_module", "align")
OF_THE_TARGET = ("target_turn", "target_size", "background", "target_offset", "colour", "canvas", "steps")


def complete(subject: Subject, checkpoint: Path | None, target: Any, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field, and the target.

    A live module has no checkpoint. `target` is a path or an image, and replaces the card's.
    """
    where = card_path(checkpoint) if checkpoint else Path(subject.name)
    if "calling" in subject.card:
        raise InputError(f"{where}: calling is not a card key. Your module is read each time it is given.")
    card = validate(GrowthCard, {"canvas": UNKNOWN_SIDE} | subject.card, where)
    named = card.target_path(checkpoint) if checkpoint else None
    given = named if target is None else target
    image = None if given is None else read_target(given)

    # What was fitted to the card's target gives way to another.
    marks, replaced = subject.origins, list[str]()
    if given is not named and not (named and isinstance(given, Path) and given.resolve() == named.resolve()):
        replaced = [*OF_THE_TARGET, *["filters"] * (marks.get("filters") == "ambiguous")]
    stated = {key: value for key, value in subject.card.items() if not (key in marks and key in replaced)}
    stated["needs_module"] = custom.module is not None
    try:
        found = _checked(stated, marks, subject.tensors, image, custom)
    except InputError as error:
        raise InputError(f"{checkpoint or subject.name}: {error}") from None

    fields = validate(GrowthCard, stated | found.fields, where).model_dump(mode="json")
    origins = {key: "assumed" for key in fields if key not in stated and key not in UNMARKED}
    news = {key: origin for key, origin in found.origins.items() if fields[key] != subject.card.get(key)}
    notes = [*summary(fields, news, bool(subject.card)), *found.notes]
    return replace(subject, card=fields, target=found.target, origins=origins | found.origins, notes=notes)


def _checked(stated: dict[str, Any], marks: Fields, tensors: Tensors, image: Floats | None, custom: Custom) -> Inferred:
    """A card's marked values may have been worked out for other weights. The model must not be blamed for that."""
    marked = {key: stated[key] for key in marks if key in stated and key in (*OF_THE_RULE, *OF_THE_TARGET, "seed")}
    saved = saved_numbers(tensors)
    _refuse_outdated(marked, {key: saved[key] for key in marked if marks[key] == "read" and key in saved})

    def look_again(error: float) -> None:
        if marked and error > COMFORTABLE:
            try:
                fresh = _worked_out({k: v for k, v in stated.items() if k not in marked}, tensors, image, custom, False)
            except InputError:
                return
            if fresh.error <= min(GROWS, error / DECISIVE):
                usual = GrowthCard(canvas=fresh.fields.get("canvas", 1)).model_dump() | fresh.fields
                _refuse_outdated(marked, {key: usual[key] for key in marked if key != "steps"})

    try:
        found = _worked_out(stated, tensors, image, custom, bool(marked))
    except InputError:
        look_again(math.inf)
        raise
    look_again(found.error)
    return found


def _refuse_outdated(marked: Fields, now: Fields) -> None:
    if changed := [f"{key} = {shown(value)}" for key, value in now.items() if shown(value) != shown(marked[key])]:
        raise InputError(
            f"The marked values in its card do not fit these weights and this target, which give {', '.join(changed)}. "
            "Renew them with `nca-props init --force` and the same target, or delete the comments of those that you "
            "mean to hold it to."
        )


def _worked_out(stated: dict[str, Any], tensors: Tensors, image: Floats | None, custom: Custom, grow: bool) -> Inferred:
    """A full card is taken at its word. With `grow`, its error is measured too."""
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

    question = Question(card, stated, network, custom, _engines(card, network, tensors, custom))
    needed = set(INFERRED) - set(OF_THE_RULE if card.calling else ())
    if image is not None and target is not None and needed <= set(stated):
        canvas = card.canvas if "canvas" in stated else roomy_canvas(target, card.target_offset)
        question = replace(question, card=card.model_copy(update={"canvas": canvas}))
        found = Inferred({"canvas": canvas}, target=target, error=error_as_stated(question, image) if grow else 0)
    else:
        found = infer(replace(question, card=_on_trial_canvas(card, target, stated, not network)), tensors, image)
    notes = measured.notes + found.notes + (copies(network) if network else [])
    return replace(found, fields=measured.fields | found.fields, origins=measured.origins | found.origins, notes=notes)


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

    engine = cache(lambda: module_engine(card, tensors, custom, "cpu"))
    return lambda _: engine()

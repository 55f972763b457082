"""From what the user gave to a growth subject, and from that to its task."""

from dataclasses import replace
from pathlib import Path

from nca_props.engine.choice import engine_for
from nca_props.model.card import card_path, validate
from nca_props.model.convention import build_rule
from nca_props.model.custom import Custom
from nca_props.model.network import find_network
from nca_props.model.rule import can_turn
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.target import default_canvas, premultiplied, read_target
from nca_props.tasks.growth.task import GrowthTask


def complete(subject: Subject, checkpoint: Path, target_path: Path | None, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field, and the target."""
    stated = subject.card
    card = validate(GrowthCard, {"canvas": 64} | stated, card_path(checkpoint))
    if target_path is None and card.target is None:
        raise InputError(f"{checkpoint} has no target. Give one with --target.")
    target = read_target(target_path or checkpoint.parent / str(card.target))
    target = premultiplied(target) if card.colour == "premultiplied" else target
    card = validate(GrowthCard, {"canvas": default_canvas(target)} | stated, card_path(checkpoint))
    fields = card.model_dump(mode="json")
    origins = {key: "assumed" for key in fields if key not in stated and key not in ("format", "task", "training_step")}
    return replace(subject, card=fields, target=target, origins=origins)


def start(subject: Subject, custom: Custom, device: str) -> GrowthTask:
    card = validate(GrowthCard, subject.card, subject.name)
    assert subject.target is not None
    rule = build_rule(find_network(subject.tensors), card)
    fixed = {} if can_turn(rule) else {"angle": "its filters are not gradients that can be turned"}
    return GrowthTask(card, subject.target, engine_for(rule, device), custom, fixed)

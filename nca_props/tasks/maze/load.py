"""From what the user gave to a maze subject, and from that to its task."""

from dataclasses import replace
from pathlib import Path

from nca_props.model.card import card_path
from nca_props.model.convention import Convention
from nca_props.model.custom import Custom
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError
from nca_props.tasks.maze.card import MazeCard
from nca_props.tasks.maze.module import own_automaton
from nca_props.tasks.maze.rules import built_in
from nca_props.tasks.maze.task import MazeTask

ALWAYS_UNUSED = {"format", "task", "training_step", "weights", "channels", "alive", "alive_threshold", "alive_wraps"}


def complete(subject: Subject, checkpoint: Path, target_path: Path | None, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field."""
    if target_path:
        raise InputError(f"{checkpoint} is a maze model, which has no target. Leave --target out.")
    card = MazeCard.of(subject.card, card_path(checkpoint))
    unused = ALWAYS_UNUSED | ({"filters", "order"} if card.masks else {"inputs_first", "mark_threshold"})
    unused |= set(Convention.model_fields) if custom.module else set()
    fields = card.model_dump(mode="json")
    origins = {key: "assumed" for key in fields if key not in subject.card and key not in unused}
    return replace(subject, card=fields, origins=origins)


def start(subject: Subject, custom: Custom, device: str) -> MazeTask:
    if custom.score or custom.seed or custom.wounds or custom.axes:
        raise InputError("Of your own code, a maze model takes a module only: no score, seed, wounds or axes.")
    card = MazeCard.of(subject.card, subject.name)
    if custom.module:
        automaton = own_automaton(custom.module, subject.tensors, card, device)
    else:
        automaton = built_in(subject.tensors, card, device)
    channels, first = automaton.channels, 0 if card.masks else len(card.inputs)
    if not -channels <= card.output_channel < channels or card.output_channel % channels < first:
        raise InputError(f"output_channel = {card.output_channel} is not one of channels {first} to {channels - 1}.")
    return MazeTask(card, automaton, device)

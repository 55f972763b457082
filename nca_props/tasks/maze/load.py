"""From what the user gave to a maze subject, and from that to its runner."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nca_props.engine.dense import DenseEngine
from nca_props.model.card import card_path
from nca_props.model.convention import Convention
from nca_props.model.custom import Custom
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError
from nca_props.runner.runner import Runner, Traits
from nca_props.tasks import own
from nca_props.tasks.maze.card import MazeCard
from nca_props.tasks.maze.rules import built_in, convolutions
from nca_props.tasks.maze.task import Pathfinding

if TYPE_CHECKING:
    from nca_props.model.own.opening import OwnModel

ALWAYS_UNUSED = {
    "format", "task", "needs_module", "training_step", "weights", "channels", "alive", "alive_threshold", "alive_wraps",
}  # fmt: skip
DISTANCE_FIELD_CHANNELS = 16


def complete(subject: Subject, checkpoint: Path | None, target: Any, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field."""
    if target is not None:
        raise InputError(f"{checkpoint or subject.name} is a maze model, which has no target. Leave --target out.")
    card = MazeCard.of(subject.card, card_path(checkpoint) if checkpoint else subject.name)
    unused = ALWAYS_UNUSED | ({"filters", "order"} if card.masks else {"inputs_first", "mark_threshold"})
    unused |= set() if custom.module is None else set(Convention.model_fields)
    fields = card.model_dump(mode="json")
    origins = {key: "assumed" for key in fields if key not in subject.card and key not in unused}
    if custom.module is None:
        return replace(subject, card=fields, origins=origins)
    task = Pathfinding(card)
    model = _module(task, subject, custom, "cpu")
    rate = own.facts_of(model, task.card, subject.card).get("fire_rate")
    # A module that draws no mask is fired at its convention's rate.
    if rate and not model.step.fired_by_us:
        fields["fire_rate"], origins["fire_rate"] = rate, "inferred"
    return replace(subject, card=fields, origins=origins, notes=[*model.notes])


def start(subject: Subject, custom: Custom, device: str) -> Runner:
    card = MazeCard.of(subject.card, subject.name)
    task = Pathfinding(card)
    # The judge looks at every step's answer, which only the torch back end keeps.
    if custom.module is None:
        engine, traits = DenseEngine(built_in(subject.tensors, card, device), device), Traits()
    else:
        model = _module(task, subject, custom, device)
        # A maze's card has no padding or step size, so the module's own stand.
        task.card = task.card.model_copy(update={"padding": model.own.padding, "step_size": model.own.step_size})
        engine, traits = DenseEngine(model, device, "module", model.keyed, model.alone), own.traits_of(model)
    channels = engine.channels - task.inputs * card.masks
    first = 0 if card.masks else task.inputs
    if not -channels <= card.output_channel < channels or card.output_channel % channels < first:
        raise InputError(f"output_channel = {card.output_channel} is not one of channels {first} to {channels - 1}.")
    return Runner(task, engine, card.grid, custom, traits)


def _module(task: Pathfinding, subject: Subject, custom: Custom, device: str) -> "OwnModel":
    card = task.mazes
    try:
        channels = card.channels or (
            len(convolutions(subject.tensors, card)[-1].bias) if card.masks else DISTANCE_FIELD_CHANNELS
        )
    except InputError:
        raise InputError("The size of the module's state is unknown. Give it as `channels` in the card.") from None
    contract = {"returns_inputs": not card.masks, "inputs_first": card.inputs_first or not card.masks}
    return own.open_for(task, subject, custom, device, (channels + task.inputs * card.masks, card.grid), **contract)

"""Loading a task that is written against the public protocol, and the model to run under it."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import numpy as np

from nca_props.engine.choice import engine_for
from nca_props.model.card import card_path, checked, one_of, validate
from nca_props.model.convention import Convention, build_rule
from nca_props.model.custom import Custom, OwnAxis
from nca_props.model.network import find_network
from nca_props.model.rule import Alive, Layer
from nca_props.model.subject import Subject
from nca_props.records.axis import Axis
from nca_props.records.domain import Number
from nca_props.records.errors import InputError, blamed_on
from nca_props.runner.card import TrialCard
from nca_props.runner.runner import Runner, Traits
from nca_props.runner.task import NOTHING, Criterion, Task
from nca_props.runner.trial import begin

if TYPE_CHECKING:
    from nca_props.model.own.opening import OwnModel

UNKNOWN_REACH = 4
"""How far a step is taken to be felt, if the module does not show it."""
Shape: TypeAlias = tuple[int | None, tuple[int, ...]]
"""The channels of a state, if they are known, and its grid."""


class RuleCard(TrialCard, Convention):
    """The card of a task whose model may be a built-in rule with no alive mask."""

    alive: Annotated[Alive, one_of("none")] = "none"
    channels: Annotated[int | None, checked(Number(1, 4096, integer=True))] = None
    """Of the state, for a module whose weights do not show it."""


def complete(subject: Subject, checkpoint: Path | None, target: Any, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field."""
    task, where = _task(custom.task), card_path(checkpoint) if checkpoint else subject.name
    if target is not None:
        raise InputError(f"The {task.name} task brings its own truth, so it takes no target.")
    if (named := str(subject.card.get("task", task.name))).lower() != task.name:
        raise InputError(
            f"{where} says task = {named}, and the task given is {task.name}. Correct or remove that line."
        )
    subject = replace(subject, card={**task.defaults, **subject.card, "task": task.name})
    task.card = validate(TrialCard, subject.card, where)
    if task.card.canvas and "canvas" not in task.common:
        raise InputError(f"{where}: the {task.name} task chooses its own grid, so canvas would do nothing.")
    return completed(task, subject, custom)


def start(subject: Subject, custom: Custom, device: str) -> Runner:
    task = _task(custom.task)
    task.card = validate(TrialCard, subject.card, subject.name)
    return runner_for(task, subject, custom, device)


def completed(
    task: Task, subject: Subject, custom: Custom, origins: Mapping[str, str] = NOTHING, notes: Sequence[str] = ()
) -> Subject:
    """The subject with every field of the task's card, taking from the module what `subject.card` does not state."""
    card, stated, read = task.card, subject.card, {}
    if not _has_rule(task, custom):
        model = open_for(task, subject, custom, "cpu")
        read, notes = facts_of(model, card, stated), [*notes, *model.notes]
    fields = card.model_copy(update=read | {"needs_module": custom.module is not None}).model_dump(mode="json")
    assumed = {key: "assumed" for key in card.definitions() if key not in stated and fields[key] is not None}
    return replace(
        subject, card=fields, origins={**assumed, **origins, **dict.fromkeys(read, "inferred")}, notes=[*notes]
    )


def facts_of(model: "OwnModel", card: TrialCard, stated: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that the module settles and the card does not state."""
    model.refuse_contradictions(card, stated)
    facts = {"fire_rate": model.fire_rate, "padding": model.padding, "step_size": model.own.step_size}
    return {key: fact for key, fact in facts.items() if fact is not None and key not in stated}


def runner_for(task: Task, subject: Subject, custom: Custom, device: str) -> Runner:
    """With the user's module or else, if the task's card can describe one, the built-in rule."""
    card = task.card
    if not (isinstance(card, RuleCard) and _has_rule(task, custom)):
        model = open_for(task, subject, custom, device).named_by(card)
        return Runner(task, engine_for(model, device), _shape(task)[1], custom, traits_of(model))
    assert card.canvas
    rule = build_rule(find_network(subject.tensors, card.weights), card)
    if card.channels not in (None, rule.channels):
        raise InputError(f"The card says channels = {card.channels}, and the weights have {rule.channels}.")
    *hidden, last = rule.layers
    changes = (np.arange(rule.channels) >= task.inputs).astype(np.float32)
    rule = replace(rule, layers=(*hidden, Layer(last.weight * changes[:, None], last.bias * changes)))
    return Runner(task, engine_for(rule, device), card.canvas, custom)


def open_for(
    task: Task, subject: Subject, custom: Custom, device: str, shape: Shape | None = None, **more: Any
) -> "OwnModel":
    from nca_props.model.own.opening import Contract, open_module

    if custom.module is None:
        raise InputError(f"The {task.name} task has no built-in rule. Give the model's code with --module.")
    channels, grid = shape or _shape(task)
    axes = {axis.key: axis.origin for axis in custom.axes if not axis.shock}
    terms = Contract([grid], channels, task.inputs, axes=axes, one_step=task.card.steps > 1, **more)
    return open_module(custom.module, subject.tensors or None, terms, task.card.weights, device)


def _shape(task: Task) -> Shape:
    if isinstance(card := task.card, RuleCard):
        assert card.canvas
        return card.channels, card.canvas
    channels, *grid = begin(task, dict(card) | {axis.key: axis.origin for axis in task.axes}, 0).state.shape
    return channels, tuple(grid)


def _has_rule(task: Task, custom: Custom) -> bool:
    return custom.module is None and isinstance(task.card, RuleCard)


def traits_of(model: "OwnModel") -> Traits:
    order = tuple(model.order) if list(model.order) != sorted(model.order) else ()
    return Traits(model.fixed, model.program is not None, model.reach or UNKNOWN_REACH, order)


def _task(given: Any) -> Task:
    from nca_props.model.own.importing import imported

    code = imported(given) if isinstance(given, str) else given
    with blamed_on(f"Constructing the task {getattr(code, '__name__', '')}"):
        task = code() if inspect.isclass(code) and issubclass(code, Task) else copy(code)
    if not isinstance(task, Task):
        raise InputError(f"The task {given} is neither a subclass of nca_props.Task nor an instance of one.")
    for name, kinds in {"axes": (OwnAxis, Axis), "common": (str,), "swept": (str,), "criteria": (Criterion,)}.items():
        held = getattr(task, name)
        parts = held.values() if isinstance(held, Mapping) else held
        if isinstance(held, str) or not isinstance(held, Collection) or not all(isinstance(p, kinds) for p in parts):
            form = "a dictionary" if name == "criteria" else "a list"
            raise InputError(f"{type(task).__name__}.{name} must be {form} of {kinds[0].__name__}, not {held!r:.60}.")
    if "error" in task.criteria:
        raise InputError(f"{type(task).__name__}.criteria has error, whose limit is `threshold`. Put that in defaults.")
    return task

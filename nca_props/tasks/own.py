"""Loading a task that is written against the public protocol, and the user's module to run under it."""

import inspect
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nca_props.engine.choice import engine_for
from nca_props.model.card import card_path, validate
from nca_props.model.custom import Custom
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError, blamed_on
from nca_props.runner.card import TrialCard
from nca_props.runner.runner import Runner, Traits
from nca_props.runner.task import Task
from nca_props.runner.trial import begin

if TYPE_CHECKING:
    from nca_props.model.own.opening import OwnModel

UNKNOWN_REACH = 4
"""How far a step is taken to be felt, if the module does not show it."""


def complete(subject: Subject, checkpoint: Path | None, target: Any, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field."""
    task, where = _task(custom.task), card_path(checkpoint) if checkpoint else subject.name
    if target is not None:
        raise InputError(f"The {task.name} task brings its own truth, so it takes no target.")
    if (named := str(subject.card.get("task", task.name))).lower() != task.name:
        raise InputError(
            f"{where} says task = {named}, and the task given is {task.name}. Correct or remove that line."
        )
    stated = {**task.defaults, **subject.card, "task": task.name}
    task.card = validate(TrialCard, stated, where)
    return with_facts(subject, task.card, stated, open_for(task, subject, custom, "cpu"))


def start(subject: Subject, custom: Custom, device: str) -> Runner:
    task = _task(custom.task)
    task.card = validate(TrialCard, subject.card, subject.name)
    return runner_for(task, open_for(task, subject, custom, device), custom, device)


def open_for(task: Task, subject: Subject, custom: Custom, device: str, **contract: Any) -> "OwnModel":
    """The user's module. Unless the card gives the canvas, the task's first state says what it must take."""
    from nca_props.model.own.opening import Contract, open_module

    if custom.module is None:
        raise InputError(f"The {task.name} task has no built-in rule. Give the model's code with --module.")
    if "grids" not in contract and task.card.canvas:
        contract["grids"] = [task.card.canvas]
    elif "grids" not in contract:
        channels, *grid = begin(task, dict(task.card) | {axis.key: axis.origin for axis in task.axes}, 0).state.shape
        contract |= {"grids": [tuple(grid)], "channels": channels}
    axes = {axis.key: axis.origin for axis in custom.axes if not axis.shock}
    terms = Contract(inputs=task.inputs, axes=axes, **contract)
    return open_module(custom.module, subject.tensors or None, terms, task.card.weights, device)


def with_facts(subject: Subject, card: TrialCard, stated: dict[str, Any], model: "OwnModel") -> Subject:
    """The subject with every field of the card, taking from the module what the card does not state."""
    facts = {"fire_rate": model.fire_rate, "padding": model.padding}
    for key, fact in facts.items():
        if key in stated and key in model.fixed and fact not in (None, getattr(card, key)):
            raise InputError(
                f"The card says {key} = {stated[key]}, but {model.fixed[key]}. Correct or remove that line."
            )
    read = {key: fact for key, fact in facts.items() if fact is not None and key not in stated}
    fields = card.model_copy(update=read | {"needs_module": True}).model_dump(mode="json")
    origins = {key: "assumed" for key in card.definitions() if key not in stated and fields[key] is not None}
    return replace(
        subject, card=fields, origins=origins | dict.fromkeys(read, "inferred"), notes=[*subject.notes, *model.notes]
    )


def runner_for(task: Task, model: "OwnModel", custom: Custom, device: str) -> Runner:
    return Runner(task, engine_for(model, device), model.grid, custom, traits_of(model))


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
    return task

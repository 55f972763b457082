"""From a checkpoint or a live module to a subject, and from a subject to the runner of its task."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from nca_props.engine.choice import require_device
from nca_props.model.card import card_key, card_path, checkpoint_name, read_card, read_marks, require_module
from nca_props.model.convention import OF_THE_RULE
from nca_props.model.custom import Custom
from nca_props.model.readers import read_tensors
from nca_props.model.subject import BUNDLED, DEFAULT_CHECKPOINT, Subject, locate
from nca_props.records.errors import InputError, suggestion
from nca_props.runner.runner import Runner

TASKS = ("growth", "maze", "texture", "labels")
"""Each has a module `load`, with complete(subject, checkpoint, target, custom) and start(subject, custom, device)."""


def load_subject(
    checkpoint: str | Path | None,
    target: Any = None,
    custom: Custom | None = None,
    card: Mapping[str, Any] | None = None,
    renew: Collection[str] = (),
) -> Subject:
    """Read a checkpoint and its card, and work out what the card leaves out. `card` overrides the file's fields.

    With no checkpoint, the user's module is tested with the weights that it holds. With neither, the bundled snail is.
    The fields in `renew` are worked out again, if the card marks them.
    """
    custom, given = custom or Custom(), {card_key(key): value for key, value in (card or {}).items()}
    if checkpoint is None and (custom.module is not None or custom.task is not None):
        path, subject = None, live_subject(custom.module, given)
    else:
        path = locate(checkpoint or DEFAULT_CHECKPOINT)
        # What was inferred from the weights alone gives way to the module itself.
        subject = _stated_subject(path, given, {*renew, *OF_THE_RULE * (custom.module is not None)})
    where = card_path(path) if path else subject.name
    loader = _loader(subject, custom, where)
    require_module(subject.card, custom.module, where)
    if custom.scores_state:
        # Candidates are compared by their RGBA alone, which is not enough for this score.
        custom = replace(custom, score=None)
    completed: Subject = loader.complete(subject, path, Path(target) if isinstance(target, str) else target, custom)
    needs_module = {"needs_module": custom.module is not None}
    return replace(completed, card=completed.card | needs_module, origins=subject.origins | completed.origins)


def _stated_subject(path: Path, given: dict[str, Any], renew: Collection[str]) -> Subject:
    """Its card holds what is stated, and its origins the marks on that."""
    card = card_path(path)
    written, marks = (read_card(card), read_marks(card)) if card.is_file() else ({}, {})
    kept = {key: value for key, value in written.items() if not (key in marks and key in renew)}
    marks = {key: mark for key, mark in marks.items() if key in kept and key not in given}
    return replace(bare_subject(path, kept | given), origins=marks)


def bare_subject(path: Path, card: dict[str, object]) -> Subject:
    tensors, name = read_tensors(path), checkpoint_name(path)
    with path.open("rb") as file:
        checkpoint_hash = hashlib.file_digest(file, "sha256").hexdigest()
    return Subject(name, name if path.parent == BUNDLED else str(path), checkpoint_hash, tensors, card)


def live_subject(module: Any, card: dict[str, object]) -> Subject:
    """It keeps a copy of the weights as they are now, so training may go on."""
    from nca_props.model.own.building import held_weights

    if module is None:
        raise InputError("A task of your own needs a model: name a checkpoint and --module, or give a live module.")
    name, tensors = held_weights(module)
    hashed = hashlib.sha256(b"".join(key.encode() + array.tobytes() for key, array in tensors.items()))
    return Subject(name, f"<{name}>", hashed.hexdigest(), tensors, card)


def start_runner(subject: Subject, custom: Custom | None = None, device: str = "cpu") -> Runner:
    require_device(device)
    custom = custom or Custom()
    try:
        loader = _loader(subject, custom, subject.name)
        if (custom.score or custom.seed) and subject.card["task"] != "growth":
            raise InputError("A score or a seed of your own is for growth only. For another task, write a Task.")
        runner: Runner = loader.start(subject, custom, device)
        if device != "cpu":
            subject.notes.extend(_vet(runner, loader.start(subject, custom, "cpu"), subject.notes))
        # A claim that cannot be read is bad input, which should not wait until its test runs.
        runner.claims()
        # Kept with the subject, this is worked out once however many workers there are.
        subject.prepared.update(subject.prepared or runner.prepare())
    except InputError as error:
        card = card_path(Path(subject.source))
        raise InputError(f"{card if card.is_file() else subject.source}: {error}") from None
    runner.task.prepared = subject.prepared
    return runner


def _vet(runner: Runner, on_cpu: Runner, said: list[str]) -> list[str]:
    """Give the runner whichever engine the card deserves. Returns what is new to say of that."""
    from nca_props.engine.gpu.vetting import vetted

    cards = getattr(runner.engine, "choices", lambda: [runner.engine])()
    runner.engine, notes = vetted(cards, on_cpu.engine, on_cpu.first_rollout())
    return [note for note in notes if note not in said]


def _loader(subject: Subject, custom: Custom, where: object) -> ModuleType:
    if custom.task is not None:
        return import_module("nca_props.tasks.own")
    name = str(subject.card.get("task", TASKS[0])).lower()
    if name not in TASKS:
        raise InputError(
            f"{where}: task = {name} is not built in. {suggestion(name, TASKS)} Name your own with --task."
        )
    return import_module(f"nca_props.tasks.{name}.load")

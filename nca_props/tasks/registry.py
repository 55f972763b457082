"""From a checkpoint to a subject, and from a subject to the task that its card names."""

import hashlib
from importlib import import_module
from pathlib import Path
from types import ModuleType

from nca_props.engine.choice import require_device
from nca_props.model.card import card_path, read_card
from nca_props.model.custom import Custom
from nca_props.model.readers import read_tensors
from nca_props.model.subject import BUNDLED, Subject, locate
from nca_props.records.errors import InputError, suggestion
from nca_props.tasks.task import Runner

TASKS = ("growth", "maze")
"""Each has a module `load`, with complete(subject, checkpoint, target, custom) and start(subject, custom, device)."""


def load_subject(checkpoint: str | Path, target: str | Path | None = None, custom: Custom | None = None) -> Subject:
    """Read a checkpoint and its card, and work out what the card leaves out."""
    path = locate(checkpoint)
    card = card_path(path)
    stated = read_card(card) if card.is_file() else {}
    subject = bare_subject(path, stated)
    module = _module(subject, card)
    completed: Subject = module.complete(subject, path, Path(target) if target else None, custom or Custom())
    return completed


def bare_subject(path: Path, card: dict[str, object]) -> Subject:
    tensors = read_tensors(path)
    with path.open("rb") as file:
        checkpoint_hash = hashlib.file_digest(file, "sha256").hexdigest()
    return Subject(path.stem, path.stem if path.parent == BUNDLED else str(path), checkpoint_hash, tensors, card)


def start_task(subject: Subject, custom: Custom | None = None, device: str = "cpu") -> Runner:
    require_device(device)
    try:
        task: Runner = _module(subject, subject.name).start(subject, custom or Custom(), device)
        # A claim that cannot be read is bad input, which should not wait until its test runs.
        task.claims()
    except InputError as error:
        card = card_path(Path(subject.source))
        raise InputError(f"{card if card.is_file() else subject.source}: {error}") from None
    return task


def _module(subject: Subject, where: object) -> ModuleType:
    name = str(subject.card.get("task", TASKS[0])).lower()
    if name not in TASKS:
        raise InputError(f"{where}: task = {name} is not known. {suggestion(name, TASKS)}")
    return import_module(f"nca_props.tasks.{name}.load")

"""From what the user gave to a labelling subject, and from that to its runner."""

from pathlib import Path
from typing import Any

from nca_props.model.card import card_path, validate
from nca_props.model.custom import Custom
from nca_props.model.subject import Subject, locate
from nca_props.records.errors import InputError
from nca_props.runner.runner import Runner
from nca_props.tasks import own
from nca_props.tasks.labels.card import LabelsCard
from nca_props.tasks.labels.data import Data, read_data
from nca_props.tasks.labels.task import Labels

DICE_THRESHOLD = 0.2


def complete(subject: Subject, checkpoint: Path | None, target: Any, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field."""
    where = card_path(checkpoint) if checkpoint else subject.name
    if target is not None:
        raise InputError(f"{where}: a model that labels takes no target. Name its samples with data in the card.")
    card = validate(LabelsCard, subject.card, where)
    if custom.module is None and not {"filters", "order"} <= set(subject.card):
        raise InputError(f"{where}: give the model's code with --module, or state its filters and order in the card.")
    data = _data(card, subject)
    classes, (height, width) = card.classes or max(int(data.labels.max()) + 1, 2), data.images.shape[2:]
    if data.labels.max() >= classes or card.logits not in (None, classes, 1 if classes == 2 else classes):
        raise InputError(
            f"{where}: the labels go up to {data.labels.max()}, which does not fit its classes and logits."
        )
    if data.constant_accuracy == 1:
        raise InputError(f"{where}: all the labels are the same, so a constant answer would pass. Add other samples.")
    if card.canvas not in (None, (height, width)):
        raise InputError(f"{where}: the canvas is the images' size, {height}x{width}. Remove that line.")
    usual = {"recovery_steps": card.steps, "threshold": DICE_THRESHOLD if data.segmented else card.threshold}
    # Well clear of what a constant answer gets, which for two even classes gives the usual 0.7.
    usual["min_accuracy"] = max(card.min_accuracy, round(1 - 0.6 * (1 - data.constant_accuracy), 4))
    fields: dict[str, Any] = {key: value for key, value in usual.items() if key not in subject.card}
    fields |= {"canvas": (height, width), "data_hash": data.hash, "classes": classes, "logits": card.logits or classes}
    task = Labels(card.model_copy(update=fields), data)
    origins = dict.fromkeys({"canvas", "classes", "data_hash"} - set(subject.card), "read")
    if classes == 2 and not card.logits:
        task.card, origins["logits"] = _with_better_logits(task, subject, custom), "inferred"
    return own.completed(task, subject, custom, origins)


def start(subject: Subject, custom: Custom, device: str) -> Runner:
    card, sent = validate(LabelsCard, subject.card, subject.name), subject.prepared
    data = Data(sent["images"], sent["labels"]) if sent else _data(card, subject)
    if data.hash != card.data_hash:
        raise InputError(f"{card.data} has changed since this was saved.")
    return own.runner_for(Labels(card, data), subject, custom, device)


def _data(card: LabelsCard, subject: Subject) -> Data:
    folder = Path() if subject.source.startswith("<") else locate(subject.source).parent
    return read_data(folder / card.data.replace("\\", "/"))


def _with_better_logits(task: Labels, subject: Subject, custom: Custom) -> LabelsCard:
    """Two classes may have a score each, or share one. The reading that gets more of a few samples right is taken."""
    few, right = Data(task.data.images[:32], task.data.labels[:32]), {}
    card = LabelsCard.model_validate(own.completed(task, subject, custom).card)
    for logits in (1, 2):
        runner = own.runner_for(Labels(card.model_copy(update={"logits": logits}), few), subject, custom, "cpu")
        if logits == 1 or runner.engine.channels >= task.inputs + logits:
            right[logits] = runner.prepare()["right"].sum()
    return task.card.model_copy(update={"logits": max(right, key=lambda logits: right[logits])})

"""What a report says of its subject, and the way back from that to a subject."""

import platform
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from nca_props.harness.context import SearchContext
from nca_props.model.custom import Custom
from nca_props.model.subject import Subject, decode_array, encode_array, locate
from nca_props.records.errors import InputError
from nca_props.records.report import Header
from nca_props.tasks.registry import bare_subject

PACKAGES = ("nca-props", "torch", "numba", "numpy", "hypothesis", "pytest")


def header_of(subject: Subject, custom: Custom, context: SearchContext) -> Header:
    task, hashes = context.runner, subject.hashes
    return Header(
        name=subject.name,
        source=subject.source,
        bundled=subject.bundled,
        task=subject.card["task"],
        hashes=hashes,
        card=subject.card,
        origins=subject.origins,
        notes=subject.notes,
        module=custom.name,
        target=encode_array(subject.target),
        target_picture=task.target_picture(),
        definitions={"task": subject.card["task"], "target": hashes.get("target"), **task.definitions},
        threshold=task.threshold,
        probability=context.probability,
        capabilities=dict(task.capabilities),
        training_step=subject.card.get("training_step"),
        profile=context.profile.name,
        rng=context.rng,
        engine=task.engine_name,
        versions={"python": platform.python_version(), **{package: version(package) for package in PACKAGES}},
    )


def subject_of(header: Header, checkpoint: str | Path | None = None) -> Subject:
    """The subject as it was tested. Another `checkpoint` is run under the same card and target."""
    try:
        subject = bare_subject(locate(checkpoint or header.source), header.card)
    except InputError as error:
        raise InputError(f"{error} If the checkpoint has moved, name it with --checkpoint.") from None
    if not checkpoint and subject.checkpoint_hash != header.hashes["checkpoint"]:
        raise InputError(
            f"{header.source} has changed since this was saved. To try the new weights, name them with --checkpoint."
        )
    return replace(subject, target=decode_array(header.target), origins=header.origins, notes=header.notes)

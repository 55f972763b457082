"""What a report says of its subject, and the way back from that to a subject."""

import platform
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nca_props.harness.context import SearchContext
from nca_props.model.custom import Custom
from nca_props.model.fingerprint import fingerprint
from nca_props.model.subject import Subject, decode_array, encode_array, locate
from nca_props.records.definitions import CODE
from nca_props.records.errors import InputError
from nca_props.records.report import Header, Term, Vocabulary
from nca_props.runner.runner import Runner
from nca_props.tasks.registry import bare_subject, live_subject

PACKAGES = ("nca-props", "torch", "numba", "numpy", "hypothesis", "pytest")


def header_of(subject: Subject, custom: Custom, context: SearchContext) -> Header:
    runner, hashes = context.runner, subject.hashes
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
        target_picture=runner.target_picture(),
        definitions={"task": subject.card["task"], "target": hashes.get("target"), **_definitions(runner)},
        vocabulary=_vocabulary(runner),
        threshold=runner.threshold,
        probability=context.probability,
        capabilities=dict(runner.plan.capabilities),
        training_step=subject.card.get("training_step"),
        profile=context.profile.name,
        rng=context.rng,
        engine=runner.engine_name,
        versions={"python": platform.python_version(), **{package: version(package) for package in PACKAGES}},
    )


def subject_of(header: Header, checkpoint: str | Path | None = None, module: Any = None) -> Subject:
    """The subject as it was tested. Another `checkpoint` is run under the same card and target."""
    try:
        live = header.source.startswith("<") and not checkpoint
        subject = (
            live_subject(module, header.card)
            if live
            else bare_subject(locate(checkpoint or header.source), header.card)
        )
    except InputError as error:
        raise InputError(f"{error} If the checkpoint has moved, name it with --checkpoint.") from None
    if not checkpoint and subject.checkpoint_hash != header.hashes["checkpoint"]:
        raise InputError(
            f"{header.source} has changed since this was saved. To try the new weights, name them with --checkpoint."
        )
    return replace(subject, target=decode_array(header.target), origins=header.origins, notes=header.notes)


def _definitions(runner: Runner) -> dict[str, Any]:
    custom, task = runner.custom, runner.task
    code: dict[str, Any] = {"score": custom.score, "seed": custom.seed}
    code |= {f"wound {name}": f for name, f in custom.wounds.items()}
    code |= {f"axis {axis.key}": axis.shock for axis in runner.own_axes}
    if custom.task is not None:
        # What it was constructed with, such as an array that it read, is part of the task. A path is not.
        held = [part for key, part in vars(task).items() if key != "channels" and not isinstance(part, str)]
        code["task"] = task.start, task.measure, repr(task.criteria), *held
    named = {"score": getattr(custom.score, "__qualname__", None)} if task.name == "growth" else {}
    return runner.plan.definitions() | named | {CODE + key: fingerprint(f) for key, f in code.items() if f}


def _vocabulary(runner: Runner) -> Vocabulary:
    task, axes = runner.task, runner.space.axes.values()
    failures = {"non-finite": "A NaN or an infinity appeared.", **task.failures}
    if "coupled_shift" in task.common:
        failures["position-dependent"] = "A step changes when the state and its draws are shifted."
    measures = {name: Term(title=name.replace("_", " ")) for name in ("error", *task.criteria)} | dict(task.measures)
    if runner.custom.score:
        measures["error"] = Term(title="error", meaning="Your own score.")
    return Vocabulary(
        survival=runner.plan.survival(),
        measures=measures,
        axes={
            axis.key: Term(title=axis.title, meaning=axis.meaning, unit=axis.unit, percent=axis.key == "severity")
            for axis in axes
            if axis.meaning or axis.rays
        },
        failures=failures,
    )

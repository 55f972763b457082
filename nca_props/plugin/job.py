"""The controller loads and infers once. A job is all that a worker then needs, in types that xdist can send."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest

from nca_props.harness import Harness
from nca_props.model.custom import Custom
from nca_props.model.subject import Subject
from nca_props.plugin import options
from nca_props.plugin.options import usage_errors
from nca_props.records.errors import InputError
from nca_props.report.store import folder_for, saved_counterexamples
from nca_props.tasks.registry import load_subject

NOT_CHECKPOINTS = (".toml", ".png")


class Job(NamedTuple):
    subject: bytes
    folder: str
    """Where the controller will write the report. Workers only quote it."""
    saved: list[str]
    """Earlier runs' counterexamples, as JSON."""
    custom: str | None
    """The name of the user's code that the subject was worked out with."""


def make_jobs(config: pytest.Config) -> list[Job]:
    given, custom = options.read(config), custom_code(config)
    jobs: list[Job] = []
    with usage_errors():
        # With -c, as under `check`, the choice of file was deliberate.
        if not (given.checkpoint or custom.module or config.option.inifilename):
            options.refuse_misplaced(config.inipath)
        for checkpoint in expand(given.checkpoint) or (None,):
            subject = load_subject(checkpoint, given.target, custom)
            taken = [Path(job.folder) for job in jobs]
            folder = folder_for(Path(given.report_dir).absolute(), subject.name, subject.source, taken, given.baseline)
            saved = [each.model_dump_json() for each in saved_counterexamples(folder)]
            jobs.append(Job(subject.to_bytes(), str(folder), saved, custom.name))
    return jobs


def start(job: Job, config: pytest.Config, custom: Custom, device: str) -> Harness:
    given = options.read(config)
    with usage_errors():
        if custom.name != job.custom:
            raise InputError(
                f"The model was loaded with {job.custom or 'no code of yours'}, not with {custom.name or 'none'}. "
                "Put pytest_nca_custom in the top conftest.py, on every machine, so that it is found at start-up."
            )
        if not re.fullmatch(r"-?\d+", given.rng):
            raise InputError(f"rng = {given.rng} is not a whole number.")
        harness = Harness(Subject.from_bytes(job.subject), custom, given.profile, int(given.rng), device)
    harness.folder = Path(job.folder)
    return harness


def custom_code(config: pytest.Config) -> Custom:
    custom = config.hook.pytest_nca_custom(config=config) or Custom()
    given = options.read(config)
    return replace(custom, **{name: code for name in options.CODE if (code := getattr(given, name))})


def expand(patterns: list[str]) -> list[str]:
    """Globs in natural order, so that step 900 comes before step 1000. Each checkpoint is listed once."""
    found: dict[Path, str] = {}
    for pattern in patterns:
        matches = [pattern]
        if re.search(r"[*?[]", pattern) and not Path(pattern).exists():
            matches = [path for path in glob.glob(pattern) if not path.lower().endswith(NOT_CHECKPOINTS)]  # noqa: PTH207
            if not matches:
                raise InputError(f"No checkpoint matches {pattern}.")
        for match in sorted(matches, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)):
            found.setdefault(Path(match).resolve(), match)
    return list(found.values())

"""Opening stored reports and counterexamples. They are data: nothing they name is imported."""

import json
import os
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from nca_props.records.errors import InputError
from nca_props.records.report import Report, SavedCounterexample
from nca_props.report.migration import from_format_1

Stored = TypeVar("Stored", Report, SavedCounterexample)

FORMAT = 2
PARTIAL = "partial"


def read_report(path: Path) -> Report:
    """From report.json, or the folder that holds it."""
    file = path / "report.json" if path.is_dir() else path
    if not file.exists() and (partial := file.with_name(PARTIAL)).is_dir():
        raise InputError(f"{file.parent} has no full report. To use that of the last partial run, name {partial}.")
    return _read(Report, file, "report")


def read_counterexample(path: Path) -> SavedCounterexample:
    return _read(SavedCounterexample, path, "counterexample")


def with_source(stored: Stored, source: str) -> Stored:
    if stored.header.bundled:
        return stored
    return stored.model_copy(update={"header": stored.header.model_copy(update={"source": source})})


def _read(kind: type[Stored], path: Path, noun: str) -> Stored:
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a {noun}: it is not JSON, or is cut short.") from None
    if isinstance(fields, dict) and fields.get("format") == 1:
        fields = from_format_1(fields)
    if isinstance(fields, dict) and "header" in fields and fields.get("format") != FORMAT:
        raise InputError(
            f"{path} has format {fields.get('format')}, which this version cannot read. Upgrade nca-props."
        )
    try:
        stored = kind.model_validate(fields, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is not a {noun}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    return with_source(stored, os.path.normpath(path.parent.resolve() / stored.header.source))

"""Where reports go, and writing them so that nothing is lost."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from nca_props.records.errors import InputError
from nca_props.records.report import Report, SavedCounterexample
from nca_props.records.writing import write_files
from nca_props.report.reading import Stored, read_counterexample, read_report, with_source
from nca_props.report.wording import counterexample_path

PARTIAL = "partial"


def folder_for(root: Path, name: str, source: str, taken: Collection[Path] = ()) -> Path:
    """The folder named after the checkpoint's stem, unless another checkpoint's report is there."""
    plain = root / (name if name.strip(".") else "checkpoint")
    tag = hashlib.sha256(os.fsencode(_from(root, source))).hexdigest()[:8]
    tagged = plain.with_name(f"{plain.name}-{tag}")
    owners = {_owner(folder) for folder in (plain, plain / PARTIAL) if (folder / "report.json").exists()}
    return plain if plain not in taken and owners <= {os.path.normpath(source)} else tagged


def saved_counterexamples(folder: Path) -> list[SavedCounterexample]:
    """Those that broke a claim in an earlier run. A file that is not one of ours is left alone."""
    saved = []
    for path in (
        *sorted(folder.glob("counterexamples/*.json")),
        *sorted(folder.glob(f"{PARTIAL}/counterexamples/*.json")),
    ):
        with suppress(InputError):
            saved.append(read_counterexample(path))
    # One for each claim: a fresh failure before a replayed one, and a full run's before a partial run's.
    saved.sort(key=lambda each: bool(each.claim and each.claim.replayed))
    return list({each.claim.name: each for each in reversed(saved) if each.claim}.values())


def require_writable(folder: Path) -> None:
    """So that a run is not lost at its very end."""
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Reports cannot be written to {folder}: {nearest} is not a folder that you can write to.")


def write_report(report: Report, folder: Path) -> Path:
    """Returns the folder written to. A partial or incomplete run leaves a full report alone."""
    from nca_props.report.files import drawn_files

    whole = not (report.partial or report.missing)
    folder = folder if whole else folder / PARTIAL
    earlier: list[Path] = []
    with suppress(InputError):
        earlier = [counterexample_path(folder, found) for found in read_report(folder).counterexamples]

    files: dict[Path, str | bytes] = {}
    claims = {
        v.counterexample.name: v.model_copy(update={"counterexample": None})
        for v in report.verdicts
        if v.counterexample
    }
    for found in report.counterexamples:
        bare = found.model_copy(update={"film": None})
        header = report.header.model_copy(update={"target_picture": None})
        saved = SavedCounterexample(header=header, counterexample=bare, claim=claims.get(found.name))
        path = counterexample_path(folder, found)
        files[path] = _text(saved, path.parent, indent=1)
    files |= {folder / name: content for name, content in drawn_files(report, folder).items()}
    write_files(files | {folder / "report.json": _text(report, folder)})
    for path in earlier:
        if whole and path not in files:
            path.unlink(missing_ok=True)
    return folder


def _text(stored: Stored, folder: Path, indent: int | None = None) -> str:
    """The checkpoint's path is stored from the file's own folder, so that a project can move."""
    return with_source(stored, _from(folder, stored.header.source)).model_dump_json(indent=indent) + "\n"


def _from(folder: Path, source: str) -> str:
    return Path(os.path.relpath(source, folder.resolve())).as_posix() if Path(source).is_absolute() else source


def _owner(folder: Path) -> str | None:
    try:
        return read_report(folder).header.source
    except InputError:
        return None

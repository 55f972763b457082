"""Where reports go, and writing them so that nothing is lost and nothing stale is left in view."""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from nca_props.records.definitions import differences
from nca_props.records.errors import InputError
from nca_props.records.profile import PROFILES
from nca_props.records.report import Report, SavedCounterexample
from nca_props.records.writing import path_from
from nca_props.report.figures.style import FORMATS
from nca_props.report.ownership import is_foreign, require_ours, write_ours
from nca_props.report.reading import PARTIAL, Stored, read_counterexample, read_report, with_source
from nca_props.report.wording import counterexample_path

EARLIER = "earlier"
FILES = ("report.json", "index.html", "summary.md", "matrix.csv", "boundaries.csv")


def folder_for(root: Path, name: str, source: str, taken: Collection[Path] = (), baseline: str | None = None) -> Path:
    """The folder named after the checkpoint's stem, unless it holds another checkpoint's report or a user's files."""
    folder = root / (name if name.strip(".") else "checkpoint")
    owners = {report.header.source for report in _reports_in(folder).values()} - {os.path.normpath(source)}
    if owners or folder in taken or folder.is_symlink() or any(map(is_foreign, _files_in(folder))):
        tag = hashlib.sha256(os.fsencode(_from(root, source))).hexdigest()[:8]
        folder = folder.with_name(f"{folder.name}-{tag}")
    # A regression that replaced its own baseline would pass on the next run.
    while baseline and Path(baseline).exists() and _holds(folder, baseline):
        folder /= "new"
    return folder


def require_writable(root: Path, folder: Path) -> None:
    """So that a run is not lost at its very end."""
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Reports cannot be written to {folder}: {nearest} is not a folder that you can write to.")
    require_ours(root, _files_in(folder))


def saved_counterexamples(folder: Path) -> list[SavedCounterexample]:
    """Those that broke a claim in an earlier run."""
    # One for each claim: a fresh failure before a replayed one, and a full run's before a partial run's.
    saved = sorted((each for _, each in _saved_in(folder)), key=lambda each: bool(each.claim and each.claim.replayed))
    return list({each.claim.name: each for each in reversed(saved) if each.claim}.values())


def page_links(folder: Path, reports: Collection[Path]) -> list[str]:
    """From a comparison's folder to the page of each report, which is given by its folder or by a file in it."""
    return [path_from(folder, (path if path.is_dir() else path.parent).resolve() / "index.html") for path in reports]


def is_whole(report: Report) -> bool:
    return not (report.partial or report.missing)


def write_report(report: Report, folder: Path) -> Path:
    """Returns the folder written to. `folder` itself shows the fullest report on the model that was tested last."""
    from nca_props.report.files import drawn_files

    before = _reports_in(folder)
    standing = {place: old for place, old in before.items() if not _outdates(report, old)}
    place = folder / _subfolder(report, standing.get(folder))
    leaving = {each: old for each, old in before.items() if each == place or each not in standing}

    files: dict[Path, str | bytes] = {}
    stale = [each / name for each in leaving for name in FILES]
    for each, old in leaving.items():
        if (text := _text(old, folder)) != _text(report, folder):
            day = date.fromtimestamp((each / "report.json").stat().st_mtime)
            archive = folder / EARLIER / f"{day}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
            drawn = [path for path in each.glob("figures/*") if path.suffix[1:] in FORMATS and not is_foreign(path)]
            files |= _stored_files(old, archive) | {archive / "figures" / p.name: p.read_bytes() for p in drawn}
            stale += drawn
    files |= {place / name: content for name, content in drawn_files(report, place).items()}
    if folder not in standing:
        # CI jobs publish this file, however the run ended.
        files[folder / "summary.md"] = files[place / "summary.md"]
    files |= _stored_files(report, place)

    shown = {counterexample_path(each, found) for each, old in leaving.items() for found in old.counterexamples}
    # A copy under another name is the user's, to be replayed for as long as they keep it.
    for path, saved in _saved_in(folder):
        ours = path == counterexample_path(path.parents[1], saved.counterexample)
        stale += [path] * (ours and _settles(report, saved, path in shown))
    require_ours(folder, stale)
    write_ours(folder, {path.relative_to(folder).as_posix(): content for path, content in files.items()})
    for path in set(stale) - set(files):
        path.unlink(missing_ok=True)
    return place


def _subfolder(report: Report, standing: Report | None) -> str:
    if not is_whole(report):
        return PARTIAL
    fuller = list(PROFILES)[list(PROFILES).index(report.header.profile) + 1 :]
    return report.header.profile if standing and standing.header.profile in fuller else ""


def _outdates(new: Report, old: Report) -> bool:
    """Whether `old` would now mislead: it is about another model, or it passes where a claim has since failed."""
    then, now = ((h.hashes["checkpoint"], h.module) for h in (old.header, new.header))
    other_model = then != now or bool(differences(old.header.definitions, new.header.definitions))
    other_card = is_whole(new) and old.header.hashes != new.header.hashes
    failed = any(verdict.failed and verdict.region is not None for verdict in new.verdicts)
    return other_model or other_card or (failed and is_whole(old) and old.exit_code != 1)


def _settles(report: Report, saved: SavedCounterexample, shown_by_leaving: bool) -> bool:
    """A claim's counterexample stays until it is replayed and holds, or the card gives the claim up."""
    if saved.claim is None:
        return shown_by_leaving
    verdicts = [verdict for verdict in report.verdicts if verdict.name == saved.claim.name]
    if any(verdict.replayed and verdict.status in ("held", "not applicable") for verdict in verdicts):
        return True
    from_card = saved.claim.region is not None
    return from_card and is_whole(report) and all(verdict.region != saved.claim.region for verdict in verdicts)


def _stored_files(report: Report, folder: Path) -> dict[Path, str]:
    """Its counterexamples, and last its report.json."""
    bare = {"counterexample": None}
    claims = {v.counterexample.name: v.model_copy(update=bare) for v in report.verdicts if v.counterexample}
    header, files = report.header.model_copy(update={"target_picture": None}), {}
    for found in report.counterexamples:
        unfilmed, path = found.model_copy(update={"film": None}), counterexample_path(folder, found)
        saved = SavedCounterexample(header=header, counterexample=unfilmed, claim=claims.get(found.name))
        files[path] = _text(saved, path.parent, indent=1)
    return files | {folder / "report.json": _text(report, folder)}


def _text(stored: Stored, folder: Path, indent: int | None = None) -> str:
    """The checkpoint's path is stored from the file's own folder, so that a project can move."""
    return with_source(stored, _from(folder, stored.header.source)).model_dump_json(indent=indent) + "\n"


def _from(folder: Path, source: str) -> str:
    return path_from(folder, source) if Path(source).is_absolute() else source


def _places(folder: Path) -> list[Path]:
    """Where a run may put its report."""
    return [folder, *(folder / name for name in (*PROFILES, PARTIAL))]


def _files_in(folder: Path) -> list[Path]:
    return [place / name for place in _places(folder) for name in FILES]


def _holds(folder: Path, report: str) -> bool:
    return any(path.exists() and path.samefile(report) for path in _places(folder) + _files_in(folder))


def _reports_in(folder: Path) -> dict[Path, Report]:
    reports = {}
    for place in _places(folder):
        with suppress(InputError):
            reports[place] = read_report(place / "report.json")
    return reports


def _saved_in(folder: Path) -> Iterator[tuple[Path, SavedCounterexample]]:
    """A file that is not one of ours is left alone."""
    for place in _places(folder):
        for path in sorted(place.glob("counterexamples/*.json")):
            with suppress(InputError):
                yield path, read_counterexample(path)

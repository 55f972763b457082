"""Gathering a study's reports, and testing the checkpoints that have none yet."""

import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from nca_props.cli.checking import run_check
from nca_props.cli.options import BAD_INPUT
from nca_props.cli.project import settings_for_check
from nca_props.harness import load, work
from nca_props.model.custom import Custom
from nca_props.plugin.job import expand
from nca_props.plugin.options import Options
from nca_props.records.errors import InputError, suggestion
from nca_props.records.report import Header, Report
from nca_props.report.ownership import require_ours
from nca_props.report.reading import read_report
from nca_props.report.store import folder_for
from nca_props.studies.files import FILES, write_study
from nca_props.studies.study import Study, allowed_differences


def study(methods: Mapping[str, Any], boundaries: Collection[str] = (), **settings: Any) -> Study:
    """Each method has a path or glob, or a list of them. `settings` are those of `check`, such as `target`."""
    if not isinstance(methods, Mapping):
        raise InputError('Give the methods as a dictionary, as in {"plain": "runs/plain/*/model.pt"}.')
    boundaries = [boundaries] if isinstance(boundaries, str) else boundaries
    settings = {key: str(value) for key, value in settings.items() if value is not None}
    given = Options(**settings_for_check(settings, ignore_conftest=False))
    root, custom = Path(given.report_dir), Custom(given.module, task=given.task)
    require_ours(root, [root / name for name in FILES])
    listed = {name: [each] if isinstance(each, str | Path) else each for name, each in methods.items()}
    paths = {name: expand([str(Path(path).expanduser()) for path in each]) for name, each in listed.items()}
    if not (paths and all(paths) and all(paths.values())):
        raise InputError("Give each method a name and its runs, as in plain='runs/plain/*/model.pt'.")
    reports, planned = {}, {}
    for path in (path for each in paths.values() for path in each):
        if Path(path).is_dir() or path.endswith("report.json"):
            reports[path] = read_report(Path(path))
        else:
            nca = load(path, given.target, custom, profile=given.profile, rng=int(given.rng))
            reports[path], planned[path] = Report(header=nca.header), work.rays(nca).keys()
    allowed_differences({name: [reports[path].header for path in each] for name, each in paths.items()})
    known = [name for path, each in reports.items() for name in planned.get(path, [b.name for b in each.boundaries])]
    names = dict.fromkeys(boundaries or known)
    if not known:
        raise InputError("These runs have no boundaries. The quick profile searches none: use default.")
    for name in names.keys() - known:
        raise InputError(f"{name} is not a boundary of these runs. {suggestion(name, dict.fromkeys(known))}")
    finished = {path: _finished(root, reports[path].header, rays & names.keys()) for path, rays in planned.items()}
    reports |= {path: report for path, report in finished.items() if report}
    if untested := [path for path, report in finished.items() if not report]:
        selection = "test_boundary and ({})".format(" or ".join(f"[{name}] or -{name}]" for name in names))
        checked = run_check(["-k", selection, "-o", "nca_baseline="], **settings | {"checkpoint": untested})
        if checked.exit_code == BAD_INPUT:
            raise InputError("The checkpoints could not be tested, for the reason above.")
        fresh = {report.header.source: report for report in checked.reports}
        reports |= {path: fresh.get(reports[path].header.source, reports[path]) for path in untested}
    write_study(found := Study({name: [reports[p] for p in each] for name, each in paths.items()}, list(names), root))
    return found


def _finished(root: Path, header: Header, names: set[str]) -> Report | None:
    """A stored report of this very run. A user's code has no hash, so no imported file may be newer than the report."""
    imported = [vars(each).get("__file__") for name, each in [*sys.modules.items()] if each and name != "__main__"]
    edited = max((Path(f).stat().st_mtime for f in imported if header.module and f and Path(f).is_file()), default=0)
    folder, same = folder_for(root, header.name, header.source), {"hashes", "module", "definitions", "profile", "rng"}
    for path in (*folder.glob("report.json"), *folder.glob("*/report.json")):
        with suppress(InputError):
            old = read_report(path)
            unchanged = old.header.model_dump(include=same) == header.model_dump(include=same)
            if unchanged and path.stat().st_mtime > edited and names <= {ray.name for ray in old.boundaries}:
                return old
    return None

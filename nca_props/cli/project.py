"""The settings of the project that `check` is run in. It may have come with a download, so they are only data."""

import argparse
import shlex
from pathlib import Path
from typing import Any

import pytest
from _pytest.config.findpaths import locate_config

from nca_props.plugin.options import CODE, HELP, flag, from_arguments, from_table, refuse_misplaced, table_of
from nca_props.records.errors import InputError


def project_settings() -> tuple[Path, dict[str, Any]]:
    """The folder of the configuration file that pytest would use here, and what that file sets."""
    try:
        _, path, _, _ = locate_config(Path.cwd(), [])
        table = table_of(path) if path else {}
        addopts = table.get("addopts", [])
        words = shlex.split(addopts) if isinstance(addopts, str) else list(map(str, addopts))
    except (pytest.UsageError, pytest.fail.Exception, ValueError, TypeError, AttributeError, OSError) as error:
        raise InputError(f"pytest's configuration for this folder cannot be read: {error}") from None
    refuse_misplaced(path)
    if path is None:
        return Path.cwd(), {}
    added = from_arguments(_parsed_addopts(words, path), path.parent, path.parent)
    return path.parent, from_table(table, path.parent, path) | added


def settings_for_check(given: dict[str, Any], ignore_conftest: bool) -> dict[str, Any]:
    """The project's settings under those that the user gave. One that `check` will not honour is refused."""
    folder, project = project_settings()
    for name in CODE:
        if project.get(name) and name not in given:
            raise InputError(
                f"The configuration in {folder} names the {name} {project[name]}. "
                f"check imports code only if you pass it as --{name}."
            )
    if not ignore_conftest and not given.keys() & CODE:
        _refuse_own_code([place for place in (Path.cwd(), *Path.cwd().parents) if place.is_relative_to(folder)])
    reports = Path(project.get("report_dir", "reports"))
    if "report_dir" not in given and not reports.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{reports} leads out of {folder}. check writes there only if you pass it as --report-dir.")
    return project | given


def _refuse_own_code(folders: list[Path]) -> None:
    for conftest in (folder / "conftest.py" for folder in folders):
        if conftest.is_file() and b"def pytest_nca_custom" in conftest.read_bytes():
            raise InputError(
                f"{conftest} adds code of your own, which check never imports. To use it, run "
                "pytest --pyargs nca_props.properties. To test without it, pass --noconftest."
            )


def _parsed_addopts(words: list[str], path: Path) -> argparse.Namespace:
    """Not by pytest's parser, which would import the plugins that the words name."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-o", "--override-ini", action="append")
    for name in HELP:
        parser.add_argument(flag(name), action="append" if name == "checkpoint" else "store")
    try:
        parsed, others = parser.parse_known_args(words)
    except argparse.ArgumentError as error:
        raise InputError(f"{path}: addopts: {error}.") from None
    if unknown := [word for word in others if word.startswith(("--nca", "@"))]:
        raise InputError(f"{path}: check does not know {unknown[0]} in addopts. Correct it, or run pytest instead.")
    return parsed

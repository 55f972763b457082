"""`nca-props check`: a thin call of pytest."""

import os
import re
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from nca_props.cli.options import BAD_INPUT, INCOMPLETE, Module, Target
from nca_props.records.errors import InputError

PROPERTIES = Path(__file__).parent.parent / "properties"
FLAGS = ("--co", "--collect-only", "--exitfirst", "--quiet", "--verbose")


def check(
    checkpoints: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CHECKPOINT]... [PYTEST OPTIONS]", help="Paths, globs or bundled names."),
    ] = None,
    target: Target = None,
    module: Module = None,
    profile: Annotated[str | None, typer.Option(help="quick, default or thorough.")] = None,
    report_dir: Annotated[Path | None, typer.Option(help="The folder that holds the reports.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier report to hold the boundaries against.")] = None,
    rng: Annotated[int | None, typer.Option(help="The integer behind all randomness.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda.")] = None,
) -> None:
    """Test a checkpoint's claims, map its boundaries, and write the report."""
    import pytest

    named, arguments = _sorted_out(checkpoints or [])
    given = {
        "checkpoint": named, "target": target, "module": module, "profile": profile,
        "report_dir": report_dir, "baseline": baseline, "rng": rng, "device": device,
    }  # fmt: skip
    settings = _configured(module) | {name: value for name, value in given.items() if value not in (None, [])}
    ours = [
        f"--nca-{name.replace('_', '-')}={value}"
        for name, values in settings.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    # Nothing in the current folder is read as configuration or imported: it may have come with a download.
    isolated = ["--noconftest", "-p", "no:cacheprovider"]
    if any(argument.startswith("--tx") for argument in arguments):
        # Other machines parse these arguments too, so they may name only what exists everywhere.
        workers = [
            f"--config-file={os.devnull}",
            f"--rootdir={Path(os.devnull).parent}",
            "--dist=load",
            "--max-worker-restart=0",
        ]
    else:
        workers = [f"--config-file={PROPERTIES / 'pytest.ini'}", f"--rootdir={PROPERTIES}", "-n", "auto"]
    quiet = ["-q", "-rN", "--no-header", "--tb=short"]
    outcome = _Outcome()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"PYTHONSAFEPATH": "1", "HYPOTHESIS_STORAGE_DIRECTORY": scratch}
        command = [*isolated, *workers, *quiet, "--pyargs", "nca_props.properties", *ours, *arguments]
        status = pytest.main(command, plugins=[outcome])
    if status == pytest.ExitCode.NO_TESTS_COLLECTED and not outcome.lost_worker:
        raise InputError("No property was selected. List them with: nca-props check --collect-only")
    sys.exit(BAD_INPUT if status == pytest.ExitCode.USAGE_ERROR else outcome.exit_code(status))


def _sorted_out(words: list[str]) -> tuple[list[str], list[str]]:
    """Checkpoints, and pytest's options with their values. A checkpoint taken for a value gets pytest's usage error."""
    checkpoints: list[str] = []
    options: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = re.fullmatch(r"-[cknmoprW]|--[^=]+", before) and before not in FLAGS
        (options if word.startswith("-") or is_value else checkpoints).append(word)
    return checkpoints, options


class _Outcome:
    """The exit code comes from the findings, since pytest cannot tell a failed claim from a crash."""

    lost_worker = False

    def pytest_testnodedown(self, error: object) -> None:
        self.lost_worker |= error is not None

    def pytest_configure(self, config: Any) -> None:
        self._config = config

    def exit_code(self, pytest_status: int) -> int:
        from nca_props.plugin import controller_of

        ended = controller_of(self._config)
        codes = {report.exit_code for report in ended.reports}
        if ended.unwritten:
            return BAD_INPUT
        return 1 if 1 in codes else INCOMPLETE if INCOMPLETE in codes or pytest_status else 0


def _configured(module: str | None) -> dict[str, Any]:
    """The nca_ options in this folder's pyproject.toml."""
    from nca_props.plugin.options import HELP, from_folder

    path = Path("pyproject.toml")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {}).get("pytest", {}) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    table = table.get("ini_options", table)
    found = {name: table[f"nca_{name}"] for name in HELP if f"nca_{name}" in table}
    if found.get("module") and not module:
        raise InputError(
            f"{path} names the module {found['module']}. check imports code only if you pass it as --module."
        )
    if isinstance(found.get("checkpoint"), str):
        found["checkpoint"] = found["checkpoint"].strip().splitlines()
    return {name: from_folder(Path(), name, value) for name, value in found.items()}

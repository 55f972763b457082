"""Running the shipped properties under pytest, cut off from any code in the current folder."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from nca_props.cli.options import BAD_INPUT, INCOMPLETE
from nca_props.cli.project import settings_for_check
from nca_props.plugin import controller_of
from nca_props.plugin.options import flag, from_arguments
from nca_props.records.errors import InputError
from nca_props.records.writing import write_files

if TYPE_CHECKING:
    from nca_props.records.report import Report

PROPERTIES = Path(__file__).parent.parent / "properties"
ISOLATED = ("--noconftest", f"--config-file={PROPERTIES / 'pytest.ini'}", f"--rootdir={PROPERTIES}")
# Other machines parse the arguments too, so these name only what exists everywhere.
REMOTE = (
    f"--config-file={os.devnull}",
    f"--rootdir={Path(os.devnull).parent}",
    "--dist=load",
    "--max-worker-restart=0",
)
# The warning says that this package was imported before pytest started, as it had to be.
QUIET = ("-q", "-rN", "--no-header", "--tb=short", "-Wignore::pytest.PytestAssertRewriteWarning")


@dataclass(frozen=True)
class Checked:
    exit_code: int
    reports: Sequence["Report"] = ()
    pages: Sequence[Path] = ()
    """Each report's index.html, and then the comparison's page if there are several."""


def run_check(words: Sequence[str], **settings: Any) -> Checked:
    """`words` are checkpoints and pytest's options. `settings` are `check`'s own options, None if not given."""
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *words]
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        patch.setenv("PYTHONSAFEPATH", "1")
        patch.setenv("HYPOTHESIS_STORAGE_DIRECTORY", scratch)
        return _run(words, {name: value for name, value in settings.items() if value is not None}, Path(scratch))


def _run(words: list[str], settings: dict[str, Any], scratch: Path) -> Checked:
    # Only pytest knows which of its options take a value, so it first parses the words and runs nothing.
    status = pytest.main([*ISOLATED, *words], plugins=[parsed := _Parsed()])
    if parsed.option is None:
        return Checked(BAD_INPUT if status else 0)
    option = parsed.option
    settings = from_arguments(option, Path(), Path()) | settings
    for checkpoint in option.file_or_dir:
        words.remove(checkpoint)
        settings["checkpoint"] = option.file_or_dir
    # A configuration file that the user names with -c is theirs, and the plugin reads it.
    if option.inifilename == str(PROPERTIES / "pytest.ini"):
        settings = settings_for_check(settings, "--noconftest" in words)
    ours = [
        f"{flag(name)}={value}"
        for name, values in settings.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    ]
    workers = () if not hasattr(option, "tx") else REMOTE if option.tx else ("-n", "auto")
    command = [*ISOLATED, *workers, *QUIET, "-o", f"cache_dir={scratch}", "--pyargs", "nca_props.properties"]

    # --lf needs this one file of pytest's cache. A whole cache in a download could hold links to a user's files.
    kept, cached = Path(settings.get("report_dir", "reports")) / ".last-failed", scratch / "v/cache/lastfailed"
    with suppress(OSError):
        write_files({cached: kept.read_bytes()})
    status = pytest.main([*command, *words, *ours], plugins=[session := _Session()])
    if status == pytest.ExitCode.NO_TESTS_COLLECTED and not session.lost_worker:
        raise InputError("No property was selected. List them with: nca-props check --collect-only")
    if status == pytest.ExitCode.USAGE_ERROR:
        return Checked(BAD_INPUT)
    ended = controller_of(session.config)
    if ended.pages and cached.exists():
        write_files({kept: cached.read_bytes()})
    return Checked(ended.exit_code or (INCOMPLETE if status else 0), ended.reports, ended.pages)


class _Parsed:
    option: Any = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self.option = config.option
        return 0


class _Session:
    lost_worker = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self.lost_worker |= error is not None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        self.config = config

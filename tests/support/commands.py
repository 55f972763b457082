"""Running the product as users do: in a new process, from a folder of their own."""

import io
import json
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from nca_props.cli import main
from nca_props.model.subject import BUNDLED

SCRIPTS = Path(sys.executable).parent
PERSISTS = "\n[claims.persist]\nsteps = 500\n"
"""A claim that snail-grow fails. Of one condition, it needs no shrinking."""


def nca_props(folder, *arguments):
    return _run(folder, SCRIPTS / "nca-props", *arguments)


def in_process(folder, *arguments):
    """The same without a new process, which would spend seconds on imports."""
    command, out, err = ["nca-props", *map(str, arguments)], io.StringIO(), io.StringIO()
    with chdir(folder), redirect_stdout(out), redirect_stderr(err), mock.patch("sys.argv", command):  # noqa: SIM117
        with mock.patch.dict("os.environ"), pytest.raises(SystemExit) as ended:
            main()
    return subprocess.CompletedProcess(command, ended.value.code or 0, out.getvalue(), err.getvalue())


def pytest_in(folder, *arguments):
    return _run(folder, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments)


def copy_of(name, folder, stem="model", more=""):
    """A bundled snail as a user's own checkpoint. `more` is added to the end of its card."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(BUNDLED / "snail.png", folder)
    (folder / f"{stem}.toml").write_text((BUNDLED / f"{name}.toml").read_text() + more)
    return Path(shutil.copy(BUNDLED / f"{name}.safetensors", folder / f"{stem}.safetensors"))


def stored(folder):
    return json.loads((folder / "report.json").read_text())


def _run(folder, *command):
    return subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=600, check=False)

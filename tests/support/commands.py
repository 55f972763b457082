"""Running the product as users do: in a new process, from a folder of their own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from nca_props.model.subject import BUNDLED

SCRIPTS = Path(sys.executable).parent


def nca_props(folder, *arguments):
    return _run(folder, SCRIPTS / "nca-props", *arguments)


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

"""The --nca- options. Each can also stand in pytest's configuration, as nca_checkpoint and so on."""

import re
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pytest
from _pytest.config.findpaths import load_config_dict_from_file

from nca_props.records.errors import InputError, suggestion

HELP = {
    "checkpoint": "a checkpoint's path, a glob of them, or a bundled name; can repeat (default: snail-regenerate)",
    "target": "the target image, if the card names none",
    "module": "your own nn.Module class or step function, as pkg.mod:Name",
    "task": "your own nca_props.Task, as pkg.mod:Name",
    "profile": "the budget of work: quick, default or thorough",
    "report_dir": "the folder that holds the reports (default: reports)",
    "baseline": "an earlier report; the run fails if the model has lost ground against it",
    "rng": "the integer behind all randomness (default: 0)",
    "device": "cpu or cuda",
}
KEYS = {f"nca_{name}": name for name in HELP}
CODE = ("module", "task")
PATHS = ("checkpoint", "target", "report_dir", "baseline")
CONFIGURATIONS = "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"
SETTING = re.compile(rf"^[ \t]*((?:{'|'.join(KEYS)})(?=\s*[=:])|\[(?:tool[.:])?nca(?:[-_]props)?\])", re.MULTILINE)


@dataclass(frozen=True)
class Options:
    checkpoint: list[str] = field(default_factory=list)
    target: str | None = None
    module: str | None = None
    task: str | None = None
    profile: str = "default"
    report_dir: str = "reports"
    baseline: str | None = None
    rng: str = "0"
    device: str = "cpu"


def flag(name: str) -> str:
    return f"--nca-{name.replace('_', '-')}"


def add_to(parser: pytest.Parser) -> None:
    group = parser.getgroup("nca", "neural cellular automata (write each as --nca-x=VALUE)")
    for name, text in HELP.items():
        several = name == "checkpoint"
        group.addoption(flag(name), action="append" if several else "store", help=text)
        kind: Any = "linelist" if several else "string"
        parser.addini(f"nca_{name}", text, kind)


def read(config: pytest.Config) -> Options:
    return Options(**_given(config))


def _given(config: pytest.Config) -> dict[str, Any]:
    folder = config.inipath.parent if config.inipath else config.rootpath
    table = table_of(config.inipath) if config.inipath else {}
    # Another plugin, or a conftest.py, may have keys of its own that start like ours.
    table = {key: value for key, value in table.items() if key in KEYS or key not in config._parser._inidict}
    with usage_errors():
        return from_table(table, folder, config.inipath) | from_arguments(config.option, folder, Path())


def table_of(path: Path) -> dict[str, Any]:
    """A configuration file as pytest reads it. pytest has no public way to list its keys."""
    return {key: entry.value for key, entry in (load_config_dict_from_file(path) or {}).items()}


def refuse_misplaced(read: Path | None) -> None:
    """Settings in a file or a section that pytest passes over would leave another model to be tested."""
    between = [folder for folder in (Path.cwd(), *Path.cwd().parents) if read and folder.is_relative_to(read.parent)]
    files = {folder / name for folder in between or [Path.cwd()] for name in CONFIGURATIONS}
    for file in sorted(filter(Path.is_file, files)):
        for word in SETTING.findall(file.read_text("utf-8", "replace")):
            if not (file == read and word in table_of(file)):
                raise InputError(
                    f"{file} has {word}, where pytest does not read it. Write nca_checkpoint and the like in "
                    f"{read or 'pytest.ini'}, under [pytest], or in pyproject.toml under [tool.pytest.ini_options]."
                )


def from_table(table: Mapping[str, Any], folder: Path, where: object) -> dict[str, Any]:
    """Our settings among a file's keys. Paths start at `folder`, wherever pytest was started."""
    settings: dict[str, Any] = {}
    for key, value in table.items():
        if key not in KEYS:
            if key.lower().startswith(("nca_", "nca-")) or get_close_matches(key.lower(), KEYS, cutoff=0.85):
                raise InputError(f"{where}: {key} is not a setting. {suggestion(key.lower(), KEYS)}")
            continue
        name = KEYS[key]
        values = value if name == "checkpoint" and isinstance(value, list) else [value]
        if not all(type(each) is str or (name == "rng" and type(each) is int) for each in values):
            raise InputError(f"{where}: {key} = {value} is not text. Give it one value, in quotes.")
        lines = _from(folder, name, [line.strip() for each in values for line in str(each).split("\n") if line.strip()])
        if name == "checkpoint" and not lines:
            raise InputError(f"{where}: {key} has no value. Name a checkpoint, or leave the key out.")
        settings[name] = lines if name == "checkpoint" else "\n".join(lines) or getattr(Options, name)
    return settings


def from_arguments(option: Namespace, ini_folder: Path, folder: Path) -> dict[str, Any]:
    """Our settings among parsed arguments: first those of -o, and then the --nca- options."""
    overrides = dict(pair.partition("=")[::2] for pair in option.override_ini or ())
    settings = from_table(overrides, ini_folder, "-o")
    for key, name in KEYS.items():
        value = getattr(option, key)
        if "" in (value if isinstance(value, list) else [value]):
            raise InputError(f"{flag(name)} has no value. Give one, or leave the option out.")
        if value is not None:
            settings[name] = _from(folder, name, value)
    return settings


def _from(folder: Path, name: str, value: Any) -> Any:
    """A bundled name is no path."""
    if isinstance(value, list):
        return [_from(folder, name, each) for each in value]
    bundled = name == "checkpoint" and value.replace("-", "").isalnum() and not (folder / value).exists()
    return value if bundled or name not in PATHS else str(folder / Path(value).expanduser())


def requested(config: pytest.Config) -> bool:
    """Whether the run says that it will test a model. Otherwise that shows only when a test asks for `nca`."""
    shipped = any("nca_props/properties" in arg.replace(".", "/").replace("\\", "/") for arg in config.args)
    return bool(_given(config) or shipped or config.hook.pytest_nca_custom.get_hookimpls())


@contextmanager
def usage_errors() -> Iterator[None]:
    """pytest prints these as one line, without a traceback."""
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(str(error)) from None

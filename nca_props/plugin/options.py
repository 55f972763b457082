"""The --nca- options. Each can also stand in pytest's configuration, as nca_checkpoint and so on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

HELP = {
    "checkpoint": "a checkpoint's path, a glob of them, or a bundled name; can repeat (default: snail-regenerate)",
    "target": "the target image, if the card names none",
    "module": "your own nn.Module class or step function, as pkg.mod:Name",
    "profile": "the budget of work: quick, default or thorough",
    "report_dir": "the folder that holds the reports (default: reports)",
    "baseline": "an earlier report; the run fails if a boundary has lost ground against it",
    "rng": "the integer behind all randomness (default: 0)",
    "device": "cpu or cuda",
}
PATHS = ("checkpoint", "target", "report_dir", "baseline")


@dataclass(frozen=True)
class Options:
    checkpoint: list[str] = field(default_factory=list)
    target: str | None = None
    module: str | None = None
    profile: str = "default"
    report_dir: str = "reports"
    baseline: str | None = None
    rng: str = "0"
    device: str = "cpu"


def add_to(parser: pytest.Parser) -> None:
    group = parser.getgroup("nca", "neural cellular automata (write each as --nca-x=VALUE)")
    for name, text in HELP.items():
        several = name == "checkpoint"
        group.addoption(f"--nca-{name.replace('_', '-')}", action="append" if several else "store", help=text)
        kind: Any = "linelist" if several else "string"
        parser.addini(f"nca_{name}", text, kind)


def read(config: pytest.Config) -> Options:
    given: dict[str, Any] = {}
    for name in HELP:
        if value := config.getoption(f"nca_{name}"):
            given[name] = value
        elif value := config.getini(f"nca_{name}"):
            given[name] = from_folder(config.rootpath, name, value)
    return Options(**given)


def from_folder(folder: Path, name: str, value: Any) -> Any:
    """A path in a configuration file starts at that file, wherever pytest was started. A bundled name is no path."""
    if isinstance(value, list):
        return [from_folder(folder, name, each) for each in value]
    bundled = name == "checkpoint" and value.replace("-", "").isalnum() and not (folder / value).exists()
    return value if bundled or name not in PATHS else str(folder / Path(value).expanduser())


def requested(config: pytest.Config) -> bool:
    """Whether the run says that it will test a model. Otherwise that shows only when a test asks for `nca`."""
    named = any(config.getoption(f"nca_{name}") or config.getini(f"nca_{name}") for name in HELP)
    shipped = any("nca_props/properties" in arg.replace(".", "/").replace("\\", "/") for arg in config.args)
    return named or shipped or bool(config.hook.pytest_nca_custom.get_hookimpls())

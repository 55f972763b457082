"""Property-based tests that find where a neural cellular automaton stops working."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nca_props.cli.studying import study
    from nca_props.harness import Falsified, Harness, load
    from nca_props.model.custom import Custom, OwnAxis
    from nca_props.records.axis import Axis
    from nca_props.records.errors import InputError
    from nca_props.records.report import Term
    from nca_props.report.tables import load_report
    from nca_props.runner.task import Criterion, Episode, Task

__all__ = [
    "Axis",
    "Criterion",
    "Custom",
    "Episode",
    "Falsified",
    "Harness",
    "InputError",
    "OwnAxis",
    "Task",
    "Term",
    "load",
    "load_report",
    "study",
]

_HOMES = {
    "Axis": "records.axis",
    "Criterion": "runner.task",
    "Custom": "model.custom",
    "Episode": "runner.task",
    "Falsified": "harness",
    "Harness": "harness",
    "InputError": "records.errors",
    "OwnAxis": "model.custom",
    "Task": "runner.task",
    "Term": "records.report",
    "load": "harness",
    "load_report": "report.tables",
    "study": "cli.studying",
}


def __getattr__(name: str) -> Any:
    """The plugin loads this package in every pytest run, so nothing is imported until it is asked for."""
    if name not in _HOMES:
        raise AttributeError(f"module 'nca_props' has no attribute {name!r}")
    return getattr(import_module(f"nca_props.{_HOMES[name]}"), name)

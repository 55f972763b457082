"""Property-based tests that find where a neural cellular automaton stops working."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nca_props.harness import Falsified, Harness, load
    from nca_props.model.custom import Custom, OwnAxis
    from nca_props.records.errors import InputError
    from nca_props.report.tables import load_report

__all__ = ["Custom", "Falsified", "Harness", "InputError", "OwnAxis", "load", "load_report"]

_HOMES = {
    "Custom": "model.custom",
    "Falsified": "harness",
    "Harness": "harness",
    "InputError": "records.errors",
    "OwnAxis": "model.custom",
    "load": "harness",
    "load_report": "report.tables",
}


def __getattr__(name: str) -> Any:
    """The plugin loads this package in every pytest run, so nothing is imported until it is asked for."""
    if name not in _HOMES:
        raise AttributeError(f"module 'nca_props' has no attribute {name!r}")
    return getattr(import_module(f"nca_props.{_HOMES[name]}"), name)

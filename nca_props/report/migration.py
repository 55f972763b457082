"""Bringing stored reports and counterexamples of earlier formats up to the present one."""

import tomllib
from importlib.resources import files
from typing import Any

FIXED_MEASURES = ("final_loss", "recovery_time")
"""Format 1 gave every tally these two fields, whatever its task."""


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    migrated: dict[str, Any] = _with_named_measures(fields) | {"format": 2}
    if isinstance(header := migrated.get("header"), dict):
        words = tomllib.loads((files(__package__) / "templates" / "format-1.toml").read_text(encoding="utf-8"))
        header["vocabulary"] = words["maze" if header.get("task") == "maze" else "growth"]
    return migrated


def _with_named_measures(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_named_measures, value))
    if not isinstance(value, dict):
        return value
    if {"trials", "survived", *FIXED_MEASURES} <= set(value):
        measures = {name: value[name] for name in FIXED_MEASURES}
        return {key: part for key, part in value.items() if key not in measures} | {"measures": measures}
    return {key: _with_named_measures(part) for key, part in value.items()}

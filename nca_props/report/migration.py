"""Bringing stored reports and counterexamples of earlier formats up to the present one."""

from typing import Any

FIXED_MEASURES = ("final_loss", "recovery_time")
"""Format 1 gave every tally these two fields, whatever its task."""


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    migrated: dict[str, Any] = _with_named_measures(fields) | {"format": 2}
    if isinstance(header := migrated.get("header"), dict):
        titles = {"error": "error", "recovery_time": "recovery time", "final_loss": "final loss"}
        header["vocabulary"] = {"measures": {key: {"title": title} for key, title in titles.items()}}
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

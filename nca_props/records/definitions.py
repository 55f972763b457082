"""Whether two runs mean the same by a level and a survival."""

from collections.abc import Mapping
from typing import Any

CODE = "code of "
"""Starts the key of a fingerprint. A wound or an axis that only one run has, or a report of format 1, lacks it."""


def differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    keys = [key for key in {**one, **other} if not key.startswith(CODE) or (key in one and key in other)]
    return [key for key in keys if one.get(key) != other.get(key)]

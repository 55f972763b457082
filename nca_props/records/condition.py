"""What a trial is run under."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nca_props.records.domain import Value


class Condition(Mapping[str, Value]):
    """The settings that differ from the training condition, which is therefore the empty one."""

    __slots__ = ("_settings",)

    def __init__(self, settings: Mapping[str, Value] | None = None, /, **more: Value) -> None:
        self._settings = dict(sorted({**(settings or {}), **more}.items()))

    def __getitem__(self, key: str) -> Value:
        return self._settings[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings)

    def __len__(self) -> int:
        return len(self._settings)

    def __hash__(self) -> int:
        return hash(tuple(self._settings.items()))

    def __or__(self, other: Mapping[str, Value]) -> "Condition":
        return Condition({**self, **other})

    def without(self, *keys: str) -> "Condition":
        return Condition({key: value for key, value in self.items() if key not in keys})

    def __repr__(self) -> str:
        return f"Condition({', '.join(f'{key}={value!r}' for key, value in self.items())})"


class Case(NamedTuple):
    """One trial, whose outcome is a pure function of this and the checkpoint."""

    condition: Condition
    rng: int


def derive_rng(*names: object) -> int:
    """An rng that depends on its names alone, never on the process. It fits a JSON number."""
    return int.from_bytes(hashlib.blake2b(repr(names).encode(), digest_size=6).digest())

"""The kinds of value an axis can take. Each reads a typed or a Python value, and writes it back as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from nca_props.records.errors import InputError, suggestion

Value: TypeAlias = Any
"""A number, a word, or a tuple of values: always hashable."""


class Domain(Protocol):
    def parse(self, given: object) -> Value:
        """Raises InputError with a message that can follow `key = value`."""

    def show(self, value: Value) -> str: ...


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    integer: bool = False
    log: bool = False
    noun: str = ""

    def parse(self, given: Any) -> float:
        try:
            number = math.nan if isinstance(given, bool) else float(given)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if self.low <= number <= self.high and (number.is_integer() or not self.integer):
            return int(number) if self.integer else number
        kind = "a whole number" if self.integer else "a number"
        expected = self.noun or f"{kind} from {self.low:,.10g} to {self.high:,.10g}"
        percent = self.high == 1 and 1 < number <= 100
        raise InputError(f"is not {expected}." + (f" Did you mean {number / 100:g}?" if percent else ""))

    def show(self, value: float) -> str:
        return repr(value).removesuffix(".0")


@dataclass(frozen=True)
class Coordinates:
    """Rows, then columns, and so on for a grid of higher `rank`. With `square`, one number stands for all."""

    each: Number
    separator: str
    example: str
    square: bool = False
    rank: int = 2

    def parse(self, given: object) -> tuple[float, ...]:
        parts = split(given, self.separator)
        if len(parts) == 1 and self.square:
            parts *= self.rank
        if len(parts) != self.rank:
            raise InputError(f"is not {'a pair' if self.rank == 2 else f'{self.rank} numbers'} like {self.example}.")
        return tuple(map(self.each.parse, parts))

    def show(self, value: tuple[float, ...]) -> str:
        return self.separator.join(map(self.each.show, value))


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]

    def parse(self, given: object) -> str:
        word = str(given).strip().lower()
        for option in self.options:
            if option.lower() == word:
                return option
        raise InputError(f"is not known. {suggestion(word, self.options)}")

    def show(self, value: str) -> str:
        return value


class Flag:
    def parse(self, given: object) -> bool:
        return Choice(("true", "false", "yes", "no")).parse(given) in ("true", "yes")

    def show(self, value: bool) -> str:
        return str(value).lower()


@dataclass(frozen=True)
class Fields:
    """A fixed number of values of different kinds."""

    kinds: tuple[Domain, ...]
    separator: str
    example: str

    def parse(self, given: object) -> tuple[Value, ...]:
        parts = split(given, self.separator)
        if len(parts) != len(self.kinds):
            raise InputError(f"is not of the form {self.example}.")
        return tuple(kind.parse(part) for kind, part in zip(self.kinds, parts, strict=True))

    def show(self, value: tuple[Value, ...]) -> str:
        return self.separator.join(kind.show(part) for kind, part in zip(self.kinds, value, strict=True))


@dataclass(frozen=True)
class Series:
    """Any number of values of one kind, in order."""

    each: Domain
    longest: int

    def parse(self, given: object) -> tuple[Value, ...]:
        parts = split(given, ",") if given != "" else []
        if len(parts) > self.longest:
            raise InputError(f"has more than {self.longest} entries.")
        return tuple(map(self.each.parse, parts))

    def show(self, value: tuple[Value, ...]) -> str:
        return ",".join(map(self.each.show, value))


def split(given: object, separator: str) -> list[Any]:
    if isinstance(given, str):
        return given.lower().split(separator)
    return list(given) if isinstance(given, Sequence) else [given]

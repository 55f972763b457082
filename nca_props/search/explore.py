"""Hypothesis as a search engine: seeded, silent, and without a database."""

from collections.abc import Callable, Hashable
from functools import cache
from random import Random
from typing import TypeVar

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from nca_props.records.errors import InputError

T = TypeVar("T", bound=Hashable)

LARGEST_DRAW = 99
"""See records.axis.MOST_LEVELS."""


def steps_out(most: int, least: int = 0) -> st.SearchStrategy[int]:
    """An index from `least` to `most` that shrinks toward `least`. The far end, where failures are, is drawn most."""
    spare = min(max(most // 3, 1), max(LARGEST_DRAW - most, 0))
    return st.integers(least, most + spare).map(lambda index: min(index, most))


def smallest(strategy: st.SearchStrategy[T], fails: Callable[[T], bool], examples: int, rng: int) -> T | None:
    """The simplest failing value that Hypothesis finds. `fails` is asked once about each, so it is never flaky."""
    errors: list[Exception] = []

    @cache
    def asked(value: T) -> bool:
        try:
            return not errors and fails(value)
        except Exception as error:  # Hypothesis would go on to shrink the crash
            errors.append(error)
            return False

    # Every setting is explicit, since the variable CI and the user's profile change the defaults.
    options = settings(
        max_examples=examples,
        phases=(Phase.generate, Phase.target, Phase.shrink),
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        backend="hypothesis",
    )
    try:
        found = find(strategy, asked, settings=options, random=Random(rng))
    except NoSuchExample:
        found = None
    except Unsatisfiable:
        raise InputError(f"{strategy!r} gives no conditions, so there is nothing to test.") from None
    if errors:
        raise errors[0]
    return found


def examples_of(strategy: st.SearchStrategy[T], count: int, rng: int) -> list[T]:
    drawn: list[T] = []

    def passes(value: T) -> bool:
        drawn.append(value)
        return False

    smallest(strategy, passes, count, rng)
    return drawn


def shrink(strategy: st.SearchStrategy[T], start: T, fails: Callable[[T], bool], rng: int) -> T:
    """Shrink a value that is known to fail, and that the strategy draws often."""
    started = False

    def from_start(value: T) -> bool:
        nonlocal started
        started |= value == start
        return value == start or (started and fails(value))

    # Numbering the draws lets a value that was passed over before the start be asked about again.
    found = smallest(
        strategy.map(lambda value: (value, started or value == start)), lambda p: from_start(p[0]), 2000, rng
    )
    return start if found is None else found[0]

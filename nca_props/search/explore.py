"""Hypothesis as a search engine: seeded, silent, and without a database."""

import time
from collections.abc import Callable, Hashable
from random import Random
from typing import TypeVar

from hypothesis import Phase, Verbosity, find, settings, target
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from nca_props.records.errors import InputError

T = TypeVar("T", bound=Hashable)

LARGEST_DRAW = 99
"""See records.axis.MOST_LEVELS."""
MOST_SHRINKS = 500
"""Hypothesis stops shrinking after this many steps, or after five minutes. It has no setting for either."""
LONG_SECONDS = 60


def steps_out(most: int, least: int = 0) -> st.SearchStrategy[int]:
    """An index from `least` to `most` that shrinks toward `least`. The far end, where failures are, is drawn most."""
    spare = min(max(most // 3, 1), max(LARGEST_DRAW - most, 0))
    return st.integers(least, most + spare).map(lambda index: min(index, most))


def smallest(
    strategy: st.SearchStrategy[T],
    fails: Callable[[T], bool],
    examples: int,
    rng: int,
    score: Callable[[T], float] | None = None,
    cut_short: Callable[[], None] = lambda: None,
) -> T | None:
    """The simplest failing value that Hypothesis finds. `fails` is asked once about each, so it is never flaky.

    The search is steered toward a high `score`. `cut_short` is called if shrinking may have stopped before its end.
    """
    answers: dict[T, bool] = {}
    errors: list[Exception] = []
    failures = 0

    def asked(value: T) -> bool:
        nonlocal failures
        try:
            if value not in answers:
                answers[value] = not errors and fails(value)
        except Exception as error:  # Hypothesis would go on to shrink the crash
            errors.append(error)
            answers[value] = False
        if score and not errors:
            target(score(value))
        failures += answers[value]
        return answers[value]

    # A long search may have met the time limit. Run again, it retraces its steps from the answers and goes on.
    while True:
        known, failures, started = len(answers), 0, time.monotonic()
        found = _find(strategy, asked, examples, rng)
        if errors:
            raise errors[0]
        if found is None or len(answers) == known or time.monotonic() - started < LONG_SECONDS:
            break
    if failures >= MOST_SHRINKS:
        cut_short()
    return found


def examples_of(strategy: st.SearchStrategy[T], count: int, rng: int) -> list[T]:
    """The simplest comes first. A search with the same `count` and `rng` draws them again, in the same order."""
    drawn: list[T] = []

    def passes(value: T) -> bool:
        drawn.append(value)
        return False

    _find(strategy, passes, count, rng)
    return drawn


def shrink(strategy: st.SearchStrategy[T], start: T, fails: Callable[[T], bool], rng: int) -> T:
    """The simplest failing value of a strategy that often draws `start`, which is known to fail."""
    found = smallest(strategy, lambda value: value == start or fails(value), 2000, rng)
    return start if found is None else found


def _find(strategy: st.SearchStrategy[T], fails: Callable[[T], bool], examples: int, rng: int) -> T | None:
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
        return find(strategy, fails, settings=options, random=Random(rng))
    except NoSuchExample:
        return None
    except Unsatisfiable:
        raise InputError(f"{strategy!r} gives no conditions, so there is nothing to test.") from None

import time

import pytest
from hypothesis import strategies as st
from hypothesis.internal.conjecture import engine

from nca_props.search import explore
from nca_props.search.explore import shrink, smallest, steps_out


@pytest.mark.parametrize("rng", range(5))
@pytest.mark.parametrize("edge", [0, 1, 23])
def test_shrinking_from_a_known_failure_reaches_the_edge(edge, rng):
    assert shrink(steps_out(60), 60, lambda level: level >= edge, rng) == edge


def test_shrinking_outlasts_the_time_limit_and_asks_nothing_twice(monkeypatch):
    clock, asked = [0.0], []

    def fails(levels):
        asked.append(levels)
        clock[0] += 100
        return levels[0] >= 37 and levels[1] >= 11

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    assert smallest(st.tuples(steps_out(80), steps_out(80)), fails, 100, 0) == (37, 11)
    assert len(asked) == len(set(asked))
    monkeypatch.setattr(explore, "LONG_SECONDS", float("inf"))
    assert smallest(st.tuples(steps_out(80), steps_out(80)), fails, 100, 0) != (37, 11)


def test_the_limit_on_shrinks_is_reported(monkeypatch):
    assert explore.MOST_SHRINKS <= engine.MAX_SHRINKS
    assert explore.LONG_SECONDS < engine.MAX_SHRINKING_SECONDS
    monkeypatch.setattr(engine, "MAX_SHRINKS", 2)
    monkeypatch.setattr(explore, "MOST_SHRINKS", 2)
    stops = []
    found = smallest(st.tuples(*[steps_out(80)] * 4), lambda n: min(n) >= 5, 100, 0, cut_short=lambda: stops.append(1))
    assert (found != (5,) * 4, stops) == (True, [1])

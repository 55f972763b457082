import math

import pytest
from hypothesis import strategies as st
from oracles import CURVES, LEVELS, oracle

from nca_props.records.condition import Case
from nca_props.records.errors import InputError
from nca_props.search.explore import steps_out
from nca_props.search.falsify import Failure, Shrinking, falsify
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import shares

ALONG = steps_out(80).map(LEVELS.__getitem__)


def falsified(survival, rng=0, strategy=ALONG, budget=math.inf):
    return falsify(strategy, Sampler(oracle(survival), rng), 0.9, shares(1e-4), 40, budget, rng)


@pytest.mark.parametrize("rng", range(5))
def test_a_sharp_failure_shrinks_to_its_edge(rng):
    failure = falsified(lambda condition: condition["x"] < 0.37, rng)
    assert (failure.condition, failure.minimal, len(failure.failing)) == (LEVELS[30], True, len(failure.confirmation))


@pytest.mark.parametrize("rng", range(20))
def test_what_is_reported_of_a_soft_edge_really_fails(rng):
    def survival(condition):
        return CURVES["shallow"](condition["x"], 0.5)

    assert survival(falsified(survival, rng).condition) < 0.9


def test_a_spent_budget_marks_the_failure_as_not_minimal():
    failure = falsified(lambda condition: condition["x"] < 0.1, budget=0)
    assert failure.condition["x"] >= 0.1
    assert not failure.minimal


def test_confirming_a_shrunk_case_that_seldom_fails_stays_within_the_budget():
    def spent_on_confirming(budget):
        sampler = Sampler(oracle(lambda condition: 0.8), 0)
        failing = [rng for rng in range(40) if not sampler.again(Case(LEVELS[1], rng)).holds]
        first = Failure(LEVELS[80], [(failing[0], sampler.again(Case(LEVELS[1], failing[0])))])
        shrinking = Shrinking(sampler, first, budget)
        assert shrinking.fails(LEVELS[1])
        before = sampler.spent
        return shrinking.confirmed(LEVELS[1], 0.9, shares(1e-4)), sampler.spent - before

    (failure, spent), (_, unbounded) = spent_on_confirming(10), spent_on_confirming(math.inf)
    assert (failure.condition, failure.minimal) == (LEVELS[80], False)
    assert spent <= 11 < unbounded


def test_a_claim_that_is_only_just_true_is_not_falsified():
    assert not any(falsified(lambda condition: 0.9, rng) for rng in range(20))


def test_an_empty_strategy_is_refused():
    with pytest.raises(InputError, match="nothing to test"):
        falsified(lambda condition: 1, strategy=st.nothing())


def test_a_crash_in_a_trial_is_raised_as_it_is():
    with pytest.raises(ZeroDivisionError):
        falsified(lambda condition: 1 / 0)

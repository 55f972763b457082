import math

import pytest
from hypothesis import strategies as st
from oracles import CURVES, LEVELS, oracle

from nca_props.records.errors import InputError
from nca_props.search.explore import steps_out
from nca_props.search.falsify import falsify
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


def test_a_claim_that_is_only_just_true_is_not_falsified():
    assert not any(falsified(lambda condition: 0.9, rng) for rng in range(20))


def test_an_empty_strategy_is_refused():
    with pytest.raises(InputError, match="nothing to test"):
        falsified(lambda condition: 1, strategy=st.nothing())


def test_a_crash_in_a_trial_is_raised_as_it_is():
    with pytest.raises(ZeroDivisionError):
        falsified(lambda condition: 1 / 0)

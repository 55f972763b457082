import numpy as np
import pytest
from scipy.stats import binomtest

from nca_props.search.sequential import certifies, refutes, shares
from nca_props.search.tally import interval


def test_the_fewest_trials_that_decide():
    # 1.1^51 is the first power over 120, and 9^6 / 3 the first over 20,000.
    assert [certifies([True] * n, 0.9, 1 / 120) for n in (50, 51)] == [False, True]
    assert [refutes([False] * n, 0.9, 1 / 40000) for n in (5, 6)] == [False, True]


@pytest.mark.parametrize("probability", [0.6, 0.9])
@pytest.mark.parametrize("test", [certifies, refutes])
def test_at_the_threshold_a_test_errs_at_most_at_its_rate(test, probability):
    trials = (np.random.default_rng(0).random((2000, 300)) < probability).tolist()
    assert 0 < np.mean([test(row, probability, 0.1) for row in trials]) <= 0.1


def test_a_bet_on_a_lower_plateau_wins_more_often_there_and_is_still_valid():
    def wins(truth, expected):
        trials = (np.random.default_rng(0).random((1000, 300)) < truth).tolist()
        return np.mean([certifies(row, 0.9, 0.01, expected) for row in trials])

    assert wins(0.95, 0.95) > 2 * wins(0.95, 1.0)
    assert wins(0.9, 0.95) <= 0.015


def test_shares_never_exceed_the_budget():
    assert 0.0099 < sum(share for share, _ in zip(shares(0.01), range(10000), strict=False)) < 0.01


@pytest.mark.parametrize("survived", [0, 3, 16])
def test_the_interval_is_the_exact_one(survived):
    assert interval(survived, 16) == pytest.approx(tuple(binomtest(survived, 16).proportion_ci()))

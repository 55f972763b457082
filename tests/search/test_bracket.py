import pytest
from oracles import CURVES, LEVELS, oracle, simulate_bracket

from nca_props.records.outcome import Outcome
from nca_props.search.bracket import bracket
from nca_props.search.sampler import Sampler


def located(evaluate, rng=0, **sampler):
    return bracket(LEVELS, Sampler(evaluate, rng, **sampler), 0.9, 4, 3, rng)


@pytest.mark.parametrize("curve", CURVES)
def test_brackets_are_rarely_wrong_and_dips_are_reported(curve):
    runs = [simulate_bracket(curve, rng) for rng in range(40)]
    assert sum(run.wrong for run in runs) <= 2
    assert sum(run.dip_reported for run in runs) == (40 if curve == "dip" else 0)
    assert curve == "plateau" or sum(run.width is not None for run in runs) >= 38


@pytest.mark.parametrize("first_failure", [1, 2, 17, 32, 41, 79, 80])
def test_a_sharp_edge_is_found_exactly(first_failure):
    found = located(oracle(lambda condition: LEVELS.index(condition) < first_failure))
    assert (found.holds, found.fails) == (first_failure - 1, first_failure)


def test_no_failure_certifies_the_far_end():
    found = located(oracle(lambda condition: 1))
    assert (found.holds, found.fails) == (80, None)


def test_an_island_beyond_a_failing_start_is_reported_and_not_certified():
    found = located(oracle(lambda condition: 0.3 <= condition["x"] <= 0.5))
    assert (found.holds, found.fails, found.sweep.islands) == (None, 0, [(24, 40)])


def test_a_clipped_level_never_holds():
    found = located(lambda cases: [Outcome(True, 0, clipped=LEVELS.index(case.condition) > 29) for case in cases])
    assert (found.holds, found.fails, found.sweep.judged) == (29, None, 29)


def test_a_spent_budget_leaves_it_undecided():
    found = located(oracle(lambda condition: 1), budget=100)
    assert (found.holds, found.fails) == (None, None)


def test_looking_ahead_changes_nothing():
    evaluate = oracle(lambda condition: CURVES["shallow"](condition["x"], 0.5))
    assert located(evaluate, batch=1) == located(evaluate, batch=16)

import pytest
from oracles import CURVES, LEVELS, ray_trials, simulate

from nca_props.records.outcome import Outcome
from nca_props.records.profile import DEFAULT, THOROUGH
from nca_props.search.bracket import bracket
from nca_props.search.narrow import RayTrials
from nca_props.search.sampler import Sampler


def located(survival, rng=0, **sampler):
    return bracket(ray_trials(survival, rng, **sampler), DEFAULT)


@pytest.mark.parametrize("curve", CURVES)
def test_brackets_are_rarely_wrong_and_dips_are_reported(curve):
    runs = [simulate(curve, rng) for rng in range(20)]
    assert sum(run.wrong for run in runs) <= 1
    assert sum(bool(run.boundary.dips) for run in runs) == (20 if curve == "dip" else 0)
    assert curve == "plateau" or sum(None not in (run.boundary.holds_at, run.boundary.fails_at) for run in runs) >= 19


@pytest.mark.parametrize("first_failure", [1, 2, 17, 32, 41, 79, 80])
def test_a_sharp_edge_is_found_exactly(first_failure):
    found = located(lambda x: x < first_failure / 80)
    assert (found.holds, found.fails) == (first_failure - 1, first_failure)


def test_no_failure_certifies_the_far_end():
    found = located(lambda x: 1)
    assert (found.holds, found.fails) == (80, None)


def test_an_island_beyond_a_failing_start_is_reported_and_not_certified():
    found = located(lambda x: 0.3 <= x <= 0.5)
    assert (found.holds, found.fails, found.sweep.islands) == (None, 0, [(24, 40)])


def test_a_dip_right_beside_the_origin_is_not_stepped_over():
    found = located(lambda x: 0.2 if 0.02 < x < 0.03 else x < 0.5)
    assert (found.holds, found.fails) == (1, 2)


def test_a_clipped_level_never_holds():
    sampler = Sampler(lambda cases: [Outcome(True, 0, clipped=LEVELS.index(case.condition) > 29) for case in cases], 0)
    found = bracket(RayTrials(range(81), LEVELS, sampler, 0.9), DEFAULT)
    assert (found.holds, found.fails, found.sweep.judged) == (29, None, 29)


def test_a_spent_budget_leaves_it_undecided():
    found = located(lambda x: 1, budget=100)
    assert (found.holds, found.fails) == (None, None)


@pytest.mark.parametrize("batch", [16, 84, 1024])
def test_the_batch_size_changes_nothing(batch):
    one, many = (ray_trials(lambda x: CURVES["shallow"](x, 0.5), batch=size) for size in (1, batch))
    assert bracket(one, DEFAULT) == bracket(many, DEFAULT)
    assert one.sampler.samples == many.sampler.samples


@pytest.mark.parametrize("count", [1, 2, 9])
def test_few_levels_waste_no_trials_on_what_lies_between_them(count):
    ray = ray_trials(lambda x: x < 3, levels=range(count))
    assert bracket(ray, THOROUGH).holds == min(count - 1, 2)
    assert ray.sampler.trials < 400

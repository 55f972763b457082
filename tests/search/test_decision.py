from collections import Counter
from itertools import pairwise

import pytest
from claims import REGIONS, dead_tenth, drawn, flat, simulate, weak_end

from nca_props.search.coverage import cover


def statuses(region, survival, count, **options):
    return Counter(simulate(region, survival, "quick", rng, **options).status for rng in range(count))


@pytest.mark.parametrize(
    ("survival", "probability", "status", "least"),
    [
        (0.98, 0.9, "held", 40),
        (0.95, 0.9, "held", 36),
        (0.8, 0.9, "failed", 38),
        (0.7, 0.5, "held", 38),
        (0.3, 0.5, "failed", 38),
    ],
)
def test_the_smallest_profile_has_power(survival, probability, status, least):
    assert statuses("one axis", flat(survival), 40, probability=probability)[status] >= least


def test_a_claim_at_the_threshold_is_never_failed_and_seldom_held():
    found = statuses("one axis", flat(0.9), 20)
    assert (found["failed"], found["held"] <= 2) == (0, True)


def test_a_claim_a_little_below_the_threshold_is_not_held():
    assert not statuses("one condition", flat(0.85), 20)["held"]


@pytest.mark.parametrize("region", ["one axis", "both sides", "log scale"])
def test_a_dead_tenth_fails_wherever_it_lies(region):
    assert statuses(region, dead_tenth, 40) == {"failed": 40}


def test_a_weak_far_end_is_not_averaged_away():
    assert statuses("one axis", weak_end, 20)["failed"] >= 17


@pytest.mark.parametrize("region", [name for name in REGIONS if name != "one condition"])
def test_the_first_trials_leave_no_gap_of_a_tenth(region):
    coverage = cover(drawn(region, 160, 0), {}, 0)
    tried = sorted([0, 1, *(coverage[trial]["x"] for trial in range(coverage.least))])
    assert max(high - low for low, high in pairwise(tried)) <= 0.1


@pytest.mark.parametrize(("probability", "trials"), [(0.9, 36), (0.99, 368)])
def test_a_flawless_model_takes_no_more_trials_than_its_interval_needs(probability, trials):
    # 0.9^36 and 0.99^368 are the first powers under 2.5%.
    assert len(simulate("one axis", flat(1), "quick", 0, probability).outcomes) == trials


@pytest.mark.parametrize("survival", [flat(0.95), flat(0.8), dead_tenth])
def test_the_decision_does_not_depend_on_the_batch(survival):
    alone, *batched = (simulate("one axis", survival, "quick", 3, batch=batch) for batch in (1, 7, 256))
    assert batched == [alone, alone]

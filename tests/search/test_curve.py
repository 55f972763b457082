from itertools import product

import numpy as np
import pytest
from oracles import SHAPES, ray_trials, simulate

from nca_props.search import curve
from nca_props.search.curve import fit

RUNS = 20


def test_the_posterior_is_that_of_weighing_every_possible_curve():
    counts = {0.0: (5, 5), 0.25: (7, 9), 1.0: (1, 6)}
    values = curve.SURVIVALS
    likelihoods = [values**k * (1 - values) ** (n - k) for k, n in counts.values()]
    (paces, falls), (later_paces, later_falls) = curve._step(0.25), curve._step(0.75)
    prior = np.einsum(
        "p,a,pq,qab,qr,rbc->abc", curve.WEIGHTS, curve.START, paces, falls, later_paces, later_falls, optimize=True
    )
    weight = prior * np.einsum("a,b,c->abc", *likelihoods)
    weight /= weight.sum()
    a, b, c = np.meshgrid(values, values, values, indexing="ij")
    area = 0.25 * (a + b) / 2 + 0.75 * (b + c) / 2
    first_below = np.select([a < 0.9, b < 0.9, c < 0.9], [0, 1, 2], 3)

    found = fit(counts, 0.9)
    assert found.survival == pytest.approx([np.sum(weight * each) for each in (a, b, c)])
    assert found.claimed.chances == pytest.approx([weight[first_below == index].sum() for index in range(4)])
    assert found.area_mean == pytest.approx(np.sum(weight * area))
    between = np.sum((np.diff(found.survival) * [0.25, 0.75]) ** 2) / 12
    variance = np.sum(weight * (area - found.area_mean) ** 2) + between
    assert found.area_variance == pytest.approx(curve.AREA_CAUTION * variance)


def test_intervals_cover_the_truth_and_those_of_wounds_are_narrow():
    runs = {name: [simulate(name, rng) for rng in range(RUNS)] for name in SHAPES}
    assert (np.mean([run.covered for each in runs.values() for run in each], 0) >= 0.93).all()
    for name in ("slice", "band"):
        assert (np.median([run.widths for run in runs[name]], 0) <= 0.12).all()


@pytest.mark.parametrize(("start", "end"), [(1, 2), (2, 1)])
def test_a_crossing_past_the_range_has_only_its_inner_end(start, end):
    found = fit(dict.fromkeys(np.linspace(start, end, 11), (200, 200)), 0.9)
    for crossing in (found.claimed.estimate, found.halfway.estimate):
        assert (crossing.value, crossing.low, crossing.high) == ((None, 2, None) if end == 2 else (None, None, 1))
    assert (found.area.value, found.area.high) == (1, 1)


def test_a_curve_that_starts_below_crosses_at_the_origin():
    found = fit(dict.fromkeys((3, 4, 5), (0, 50)), 0.9)
    assert (found.claimed.estimate.value, found.halfway.estimate.high, found.area.low) == (3, 3, 0)


def test_the_interval_of_a_cliff_is_the_whole_gap_that_it_is_in():
    found = fit({level: (300 * (level > 0.55), 300) for level in (0.8, 0.7, 0.6, 0.5, 0.4)}, 0.9).halfway.estimate
    assert (found.low, found.value, found.high) == (0.5, 0.55, 0.6)


@pytest.mark.parametrize("survived", [*product((0, 10**5), repeat=3)])
def test_flatly_contradictory_counts_still_give_a_curve(survived):
    found = fit({level: (count, 10**5) for level, count in enumerate(survived)}, 0.9)
    assert found.survival == pytest.approx(np.array(survived) / 10**5, abs=0.01)


def test_narrowing_stops_at_the_width_asked_for():
    ray = ray_trials(lambda x: SHAPES["shallow"](x, 0.5))
    ray.narrow(80, 0.06, 5000)
    found, spent = ray.fit(80), ray.sampler.trials
    assert max(found.claimed.width, found.halfway.width) <= 0.06
    assert (found.claimed.estimate.value, found.halfway.estimate.value) == pytest.approx((0.368, 0.5), abs=0.04)
    ray.narrow(80, 0.06, 5000)
    assert ray.sampler.trials == spent < 2000

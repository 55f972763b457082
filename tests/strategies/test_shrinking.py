import pytest
from hypothesis import given
from hypothesis import strategies as hypothesis_strategies

import nca_props
from nca_props import strategies as st
from nca_props.search.explore import examples_of, smallest

SNAIL = nca_props.load()


@pytest.mark.parametrize("rng", range(3))
@pytest.mark.parametrize(
    ("strategy", "fails", "expected"),
    [
        (st.noise_levels(0, 0.07), lambda sigma: sigma >= 0.0371, 0.038),
        (st.fire_rates(0, 1), lambda rate: rate <= 0.17, 0.17),
        (st.fire_rates(0, 1), lambda rate: rate >= 0.93, 0.93),
        (st.fire_rates(0.3, 0.7, origin=0.6), lambda rate: True, 0.6),
        (st.fire_rates(0.6, 0.9), lambda rate: True, 0.6),
        (st.rollout_lengths(100, 200), lambda steps: steps < 111, 110),
        (st.rollout_lengths(), lambda steps: steps >= 500, 506),
        (st.canvas_sizes(48, 128), lambda canvas: canvas[1] > 96, (64, 97)),
        (st.seed_positions(12), lambda seed: seed[0] <= -5 and seed[1] >= 3, (-5, 3)),
        (st.paddings(origin="reflect"), lambda padding: True, "reflect"),
        (st.rngs(), lambda rng: rng > 6, 7),
        (st.wounds(SNAIL), lambda c: c.get("severity", 0) > 0.2, {"damage": "circle", "severity": 0.21}),
        (st.conditions(SNAIL, noise=(0, 0.05), fire_rate=(0.3, 0.7), canvas=(48, 96)), lambda c: True, {}),
        (
            st.conditions(SNAIL, damage="slice", severity=(0, 0.3), noise=(0, 0.05), padding=["circular", "zeros"]),
            lambda c: c.get("severity", 0) >= 0.12 and c.get("noise", 0) > 0.02,
            {"damage": "slice", "severity": 0.12, "noise": 0.021},
        ),
        (st.wound_sequences(SNAIL), lambda c: len(c["wounds"]) >= 2, {"wounds": (("circle", 0.05),) * 2}),
    ],
)
def test_shrinks_to_the_mildest_failure(strategy, fails, expected, rng):
    assert smallest(strategy, fails, 300, rng) == expected


@given(st.conditions(SNAIL, noise=(0.01, 0.05), seed_offset=["-3,0", "0,7"], steps=hypothesis_strategies.just(99)))
def test_conditions_stay_in_their_region(condition):
    dy, dx = condition.get("seed_offset", (0, 0))
    assert (0.01 <= condition["noise"] <= 0.05, -3 <= dy <= 0, 0 <= dx <= 7, condition["steps"]) == (True,) * 3 + (99,)


@pytest.mark.parametrize("rng", range(10))
def test_the_far_end_of_a_range_is_tried(rng):
    assert 0.05 in examples_of(st.noise_levels(0, 0.05), 32, rng)


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ({"noise": (0.1, 0)}, "empty range"),
        ({"padding": []}, "nothing to test"),
        ({"nois": 0.1}, "Did you mean noise"),
        ({"fire_rate": (0, 50)}, "Did you mean 0.5"),
        ({"damage": "slice"}, "needs a severity"),
    ],
)
def test_an_impossible_region_is_refused(region, message):
    with pytest.raises(nca_props.InputError, match=message):
        st.conditions(SNAIL, **region)

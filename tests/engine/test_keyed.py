import numpy as np
import pytest
from scipy import stats

from nca_props.engine import keyed
from nca_props.engine.rollout import World


@pytest.mark.parametrize("rate", [0.0, 0.05, 0.5, 0.9, 1.0])
def test_cells_fire_at_the_rate(rate):
    fired = np.array([World((64, 64), (32, 32), 7, fire_rate=rate).fires(step) for step in range(50)])
    assert stats.binomtest(int(fired.sum()), fired.size, rate).pvalue > 0.001


@pytest.mark.parametrize("axis", range(4), ids=["rng", "step", "row", "column"])
def test_neighbouring_draws_are_independent(axis):
    fired = np.array([[World((32, 32), (16, 16), rng).fires(step) for step in range(16)] for rng in range(16)])
    same = np.diff(fired, axis=axis)
    assert stats.binomtest(int(same.sum()), same.size, 0.5).pvalue > 0.001


def test_masks_move_with_the_seed_and_wrap_on_a_torus():
    def fires(seed, padding):
        return World((20, 30), seed, 1, padding).fires(3)

    np.testing.assert_array_equal(fires((10, 15), "zeros")[:-2, :-5], fires((12, 20), "zeros")[2:, 5:])
    np.testing.assert_array_equal(np.roll(fires((10, 15), "circular"), (-10, 9), (0, 1)), fires((0, 24), "circular"))


def test_noise_is_standard_normal_and_independent_across_channels():
    rows, columns = np.indices((100, 100)).reshape(2, -1) - 50
    noise = keyed.gaussians(keyed.key_for(0, "noise"), 128, rows, columns, 7)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.001
    assert np.abs(np.corrcoef(noise.T) - np.eye(7)).max() < 0.04

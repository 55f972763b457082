import math

import numpy as np
import pytest
from scipy import stats

from nca_props.studies.intervals import Bounds, difference, mean


def runs(values, error=0.0):
    return [Bounds(value, value - 1.96 * error, value + 1.96 * error) for value in values]


def test_without_trial_error_a_mean_has_students_interval():
    values = [0.1, 0.16, 0.13, 0.2]
    assert mean(runs(values))[1:3] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize("other", [[1, 1.1, 1.2, 0.9, 1], [0, 9, -7, 3, 20]])
def test_a_difference_has_the_wider_of_welchs_and_students_intervals(other):
    one = [3, 5, 4.5]
    both = [stats.ttest_ind(one, other, equal_var=equal).confidence_interval(1 - 0.05 / 7) for equal in (True, False)]
    assert difference(runs(one), runs(other), 7)[1:3] == pytest.approx(min(both))


@pytest.mark.parametrize("count", [3, 5, 10])
@pytest.mark.parametrize(("spread", "own_error", "shared_error"), [(1, 0.3, 0), (0.1, 1, 0), (0.1, 0, 1)])
def test_intervals_cover_the_mean(count, spread, own_error, shared_error):
    draw = np.random.default_rng(count)
    studies = draw.normal(0, math.hypot(spread, own_error), (600, count)) + draw.normal(0, shared_error, (600, 1))
    found = [mean(runs(values, own_error + shared_error)) for values in studies]
    assert np.mean([each.low <= 0 <= each.high for each in found]) >= 0.93


@pytest.mark.parametrize("counts", [(3, 3), (5, 5), (10, 10), (3, 10)])
def test_equal_methods_are_seldom_called_different_on_any_of_several_axes(counts):
    draw = np.random.default_rng(0)
    gaps = [difference(*(runs(draw.normal(size=count), 0.2) for count in counts), 5) for _ in range(5 * 300)]
    assert np.reshape([gap.low > 0 or gap.high < 0 for gap in gaps], (-1, 5)).any(1).mean() <= 0.05

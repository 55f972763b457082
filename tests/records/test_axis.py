import pytest
from hypothesis import given
from hypothesis import strategies as st

from nca_props.records.axis import MOST_LEVELS, ladder
from nca_props.records.domain import Number


@given(st.floats(0, 1000), st.floats(0, 1000), st.booleans(), st.booleans())
def test_a_ladder_leads_from_start_to_end_in_few_steps(start, end, integer, log):
    start, end = (round(x, 0 if integer else 6) for x in (start, end))
    levels = ladder(start, end, integer=integer, log=log)
    assert (levels[0], levels[-1]) == (start, end)
    assert list(levels) == sorted(set(levels), reverse=end < start)
    assert len(levels) <= MOST_LEVELS + 2


def test_levels_are_round():
    assert ladder(0.5, 0.2)[:3] == (0.5, 0.495, 0.49)
    assert ladder(0, 64, integer=True) == tuple(range(65))


@given(st.floats(0, 1))
def test_a_number_reads_back_as_it_was_written(value):
    assert Number(0, 1).parse(Number(0, 1).show(value)) == value


@pytest.mark.parametrize("given", ["nan", "inf", "", "half", True, None, -1, 0.5, [1]])
def test_a_whole_number_refuses_what_is_not_one(given):
    with pytest.raises(ValueError, match="is not a whole number from 0 to 9"):
        Number(0, 9, integer=True).parse(given)

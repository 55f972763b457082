from oracles import oracle

from nca_props.records.condition import Condition
from nca_props.search.interaction import SafeRange, interactions
from nca_props.search.sampler import Sampler


def failing_together(survival):
    first, *partners = (SafeRange(k, k, (Condition(), *(Condition({k: n}) for n in range(1, 21)))) for k in "abcd")
    sampler = Sampler(oracle(lambda condition: survival(*(condition.get(key, 0) for key in "abcd"))), 0)
    return [dict(each.failure.condition) for each in interactions(first, partners, sampler, 0.9, 200, 0)]


def test_an_interaction_shrinks_to_its_axes_and_smallest_shifts():
    assert failing_together(lambda a, b, c, d: not (a >= 7 and c >= 12)) == [{"a": 7, "c": 12}]


def test_three_shifts_that_fail_only_all_together_are_found():
    assert failing_together(lambda a, b, c, d: not (a >= 9 and b >= 5 and d >= 4)) == [{"a": 9, "b": 5, "d": 4}]


def test_a_shift_that_fails_alone_is_no_interaction():
    assert failing_together(lambda a, b, c, d: b < 15) == []

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import boundary, report

from nca_props.report.lines import by_failure, lines_of, stretches

HEADER = report().header


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("trials", "found", "expected"),
    [
        ("++++++-----", {"holds_at": 4, "fails_at": 6}, "holds 4, undecided 6, fails 10"),
        ("+++++++++++", {"holds_at": 10, "status": "no failure"}, "holds 10"),
        ("+++++++cccc", {"holds_at": 6, "status": "no failure"}, "holds 6, clipped 10"),
        ("+++++", {"status": "undecided"}, "undecided 4, unsearched 10"),
        ("+++---", {"holds_at": 2, "fails_at": 3}, "holds 2, undecided 3, fails 5, unsearched 10"),
        ("+ + + - c c", {"status": "swept"}, "sampled 6, clipped 10"),
        ("-----------", {"fails_at": 0, "status": "fails at once"}, "fails 10"),
        ("", {"status": "blocked"}, "unsearched 10"),
        ("", {"status": "not applicable"}, "unsearched 10"),
    ],
)
def test_what_is_known_along_a_ray(trials, found, expected, sign):
    found = {key: value if key == "status" else sign * value for key, value in found.items()}
    ray = boundary(trials, sign=sign, **found)
    assert ", ".join(f"{kind} {sign * far:g}" for kind, _, far in stretches(ray)) == expected


def test_an_island_neither_holds_nor_fails():
    ray = boundary("++---++----", holds_at=1, fails_at=2, dips=[(2, 4)], islands=[(5, 6)])
    assert stretches(ray)[2:] == [("fails", 2, 4), ("sampled", 4, 7), ("fails", 7, 10)]


@given(st.text("+-c ", max_size=11), st.none() | st.integers(0, 10))
def test_stretches_tile_the_ray_and_hold_no_further_than_was_certified(trials, holds_at):
    found = stretches(boundary(trials, holds_at=holds_at))
    assert [0, *(far for _, _, far in found)] == [*(near for _, near, _ in found), 10]
    assert sum(far - near for kind, near, far in found if kind == "holds") == (holds_at or 0)


def test_opposite_rays_share_a_line():
    up, down = boundary(holds_at=4), boundary(name="noise-below", sign=-1, holds_at=-3)
    (line,) = lines_of([up, down], HEADER)
    assert (line.title, line.span.low, line.span.high, line.result) == ("noise", -10, 10, "holds from -3 to 4")


def test_a_side_that_was_not_certified_is_not_said_to_hold():
    (line,) = lines_of([boundary(status="undecided"), boundary(name="noise-below", sign=-1, holds_at=-3)], HEADER)
    assert line.result == "holds from -3 to 0, else undecided"


def test_rays_that_count_the_same_way_stay_apart():
    rays = [boundary(name="offset-above"), boundary(name="offset-below", side="below")]
    assert [line.name for line in lines_of(rays, HEADER)] == ["offset-above", "offset-below"]


def test_what_fails_leads_and_an_axis_that_clipping_ends_is_folded():
    rays = [
        boundary("+++++++++++", "angle", status="no failure", holds_at=10),
        boundary("+ - - - - -", "swept", status="swept"),
        boundary("+++++++++++", "offset-above-far", variant="far", status="no failure", holds_at=10),
        boundary("++++ccccccc", "offset-above-wall", variant="wall", holds_at=3, fails_at=9),
        boundary("+++++++--cc", "offset-above-weak", variant="weak", holds_at=6, fails_at=7),
        boundary(holds_at=4, fails_at=6),
    ]
    telling, folded = ([line.name for line in lines] for lines in by_failure(lines_of(rays, HEADER)))
    assert telling == ["noise-above", "offset-above-weak", "swept", "angle"]
    assert folded == ["offset-above-far", "offset-above-wall"]
    assert by_failure(lines_of(rays[3:4], HEADER))[1] == []

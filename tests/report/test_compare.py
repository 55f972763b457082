import pytest

from nca_props.records.boundary import Boundary
from nca_props.report.compare import change


def boundary(holds, fails, limit=1.0, status="bracketed"):
    names = {"name": "x", "axis": "x", "side": "above", "variant": "", "title": "x", "capability": "shift"}
    return Boundary(**names, origin=0.5, limit=limit, status=status, holds_at=holds, fails_at=fails)


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (boundary(0.7, 0.8), boundary(0.6, 0.75), "same"),
        (boundary(0.7, 0.8), boundary(0.6, 0.7), "lost"),
        (boundary(0.6, 0.7), boundary(0.7, 0.8), "gained"),
        (boundary(0.2, 0.1, limit=0), boundary(0.3, 0.25, limit=0), "lost"),
        (boundary(0.3, 0.25, limit=0), boundary(0.2, 0.1, limit=0), "gained"),
        (boundary(1.0, None, status="no failure"), boundary(0.9, 1.0), "lost"),
        (boundary(0.7, 0.8), boundary(None, 0.5, status="fails at once"), "lost"),
        (boundary(0.7, 0.8), boundary(None, None, status="blocked"), "lost"),
        (boundary(0.7, 0.8), boundary(None, 0.9, status="undecided"), "vanished"),
        (boundary(0.7, 0.8), boundary(None, None, status="swept"), "vanished"),
        (boundary(0.7, 0.8), None, "vanished"),
        (boundary(None, None, status="blocked"), boundary(None, None, status="blocked"), "same"),
        (None, boundary(0.7, 0.8), "new"),
    ],
)
def test_only_brackets_that_do_not_overlap_have_moved(old, new, status):
    assert change(old, new).status == status

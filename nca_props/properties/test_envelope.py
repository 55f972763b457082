"""What is measured of every model, whatever its task. `-m "not nca_measure"` leaves these out."""

import pytest

from nca_props.harness import Harness, work
from nca_props.properties.marks import each
from nca_props.records.axis import Ray
from nca_props.records.plan import CombinedRay, MapGrid, MatrixGroup, Placement

pytestmark = pytest.mark.nca_measure


@each("work", work.matrix)
def test_matrix(nca: Harness, work: MatrixGroup) -> None:
    """Measure survival with one axis moved at a time."""
    nca.survey(work)


@each("work", work.rays)
def test_boundary(nca: Harness, work: Ray) -> None:
    """Bracket where it stops working. This fails only if it has lost ground against a baseline."""
    nca.boundary(work)


@each("work", work.combinations)
def test_combination(nca: Harness, work: CombinedRay) -> None:
    """Look for shifts that hold alone and fail together."""
    nca.survey(work)


@each("work", work.placements)
def test_weak_spot(nca: Harness, work: Placement) -> None:
    """Look for the placement that fails where the average holds."""
    nca.survey(work)


@each("work", work.maps)
def test_map(nca: Harness, work: MapGrid) -> None:
    """Measure survival over a grid."""
    nca.survey(work)

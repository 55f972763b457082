"""What is tested and measured of every model, whatever its task. Measuring never fails a test."""

from nca_props.harness import Harness, work
from nca_props.properties.marks import each, each_claim
from nca_props.records.axis import Ray
from nca_props.records.plan import Claim, CombinedRay, MapGrid, MatrixGroup, Placement
from nca_props.strategies import conditions


@each_claim(None, "other")
def test_claim_from_the_card(nca: Harness, claim: Claim) -> None:
    """Everywhere in the region, it survives."""
    nca.check(conditions(nca, **claim.region), claim)


@each("saved", work.saved)
def test_saved_counterexample(nca: Harness, saved: work.Saved) -> None:
    """What broke a claim in an earlier run no longer does."""
    nca.replay(saved.claim, saved.counterexample)


@each("work", work.matrix)
def test_matrix(nca: Harness, work: MatrixGroup) -> None:
    """Measure survival with one axis moved at a time."""
    nca.survey(work)


@each("work", work.rays)
def test_boundary(nca: Harness, work: Ray) -> None:
    """Bracket where it stops working. This fails only if it has lost ground against a baseline."""
    nca.boundary(work)


@each("work", work.leads)
def test_combination(nca: Harness, work: CombinedRay) -> None:
    """Look for shifts that hold alone and fail together."""
    nca.survey(work)


@each("work", work.placements)
def test_weak_spot(nca: Harness, work: Placement) -> None:
    """Look for the placement that fails where the average holds."""
    nca.survey(work)


@each("work", work.planes)
def test_map(nca: Harness, work: MapGrid) -> None:
    """Measure survival over a grid."""
    nca.survey(work)

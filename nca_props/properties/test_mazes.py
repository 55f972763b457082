"""What is claimed of a model that solves mazes. The regions come from its card, or else are the defaults."""

from nca_props.harness import Harness
from nca_props.properties.marks import each_claim
from nca_props.records.plan import Claim
from nca_props.strategies import conditions, mazes


@each_claim("maze", "valid path")
def test_finds_a_valid_path(nca: Harness, claim: Claim) -> None:
    """It joins the endpoints, by a way of any length that crosses no wall."""
    nca.check(conditions(nca, **claim.region), claim, explicit=mazes(nca, **claim.region))


@each_claim("maze", "shortest path")
def test_finds_a_shortest_path(nca: Harness, claim: Claim) -> None:
    """Its answer is one or more of the shortest paths, and nothing else."""
    nca.check(conditions(nca, **claim.region), claim, explicit=mazes(nca, **claim.region))


@each_claim("maze", "no path")
def test_claims_no_path_where_there_is_none(nca: Harness, claim: Claim) -> None:
    """Between disconnected endpoints, it marks nothing."""
    nca.check(conditions(nca, **claim.region), claim, explicit=mazes(nca, **claim.region))


@each_claim("maze", "longer run")
def test_stays_right_when_run_longer(nca: Harness, claim: Claim) -> None:
    """More steps do not spoil its answer."""
    nca.check(conditions(nca, **claim.region), claim, explicit=mazes(nca, **claim.region))


@each_claim("maze", "symmetry")
def test_is_as_right_under_symmetry(nca: Harness, claim: Claim) -> None:
    """It solves a maze exactly when it solves that maze rotated, reflected, or with its endpoints swapped."""
    nca.check(conditions(nca, **claim.region), claim, explicit=mazes(nca, **claim.region))

"""The pieces of work that make a full report, by test ID. Each is a pytest item, as xdist cannot split one."""

from dataclasses import dataclass
from typing import Any

from nca_props.harness.harness import Harness
from nca_props.records.axis import Ray
from nca_props.records.definitions import differences
from nca_props.records.finding import Counterexample
from nca_props.records.plan import Claim, CombinedRay, MapGrid, MatrixGroup, Placement


@dataclass(frozen=True)
class Saved:
    """A counterexample from an earlier run, with the claim that it broke."""

    claim: Claim
    counterexample: Counterexample


def saved(nca: Harness) -> dict[str, Saved]:
    """Only against a claim that is still made: a card that gives one up is not failed by its old counterexample."""
    return {
        claim.name: Saved(claim, each.counterexample)
        for claim in nca.runner.claims()
        for each in nca.saved
        if each.claim and (each.claim.name, each.claim.region) == (claim.name, claim.region)
        if not differences(each.header.definitions, nca.header.definitions)
    }


def matrix(nca: Harness) -> dict[str, MatrixGroup]:
    return {group.name: group for group in nca.runner.plan.matrix()}


def rays(nca: Harness) -> dict[str, Ray]:
    return {ray.name: ray for ray in nca.space.rays if nca.context.profile.sweep_trials}


def combinations(nca: Harness) -> dict[str, CombinedRay]:
    return {name: CombinedRay(name) for name in nca.guided.partners() if nca.context.profile.hunt_examples}


def placements(nca: Harness) -> dict[str, Placement]:
    return {each.name: each for each in nca.runner.plan.placements() if nca.context.profile.hunt_examples}


def maps(nca: Harness) -> dict[str, MapGrid]:
    return {grid.name: grid for grid in nca.runner.plan.maps() if nca.context.profile.map_trials}


def everything(nca: Harness) -> list[Any]:
    surveys = (matrix(nca), rays(nca), combinations(nca), placements(nca), maps(nca))
    return [*nca.runner.claims(), *(work for survey in surveys for work in survey.values())]

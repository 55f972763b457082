import pytest
from pages import boundary, report, tally, verdict

from nca_props.records.boundary import KnownFailure
from nca_props.report.overview import capabilities, cautions, headline, nearest


@pytest.mark.parametrize(
    ("verdicts", "run", "expected"),
    [
        ([verdict("repair")], {}, "held"),
        ([verdict("repair"), verdict("repair", "not applicable")], {}, "held"),
        ([verdict("repair", built_in=True, region={})], {}, "held"),
        ([verdict("repair"), verdict("repair", "blocked")], {}, "blocked"),
        ([verdict("repair"), verdict("repair", "undecided")], {}, "undecided"),
        ([verdict("repair", "undecided"), verdict("repair", "failed")], {}, "failed"),
        ([verdict("repair", "blocked"), verdict("repair", "failed")], {}, "failed"),
        ([verdict("repair"), verdict("repair", "failed", replayed=True)], {}, "failed"),
        ([verdict("repair", "failed")], {"partial": True}, "failed"),
        ([verdict("repair", "not applicable")], {}, "not applicable"),
        ([verdict("repair")], {"partial": True}, "partly tested"),
        ([verdict("repair")], {"missing": ["test_repairs[slice]"]}, "partly tested"),
        ([verdict("grow")], {"partial": True}, "not tested"),
        ([verdict("repair", replayed=True)], {}, "not tested"),
        ([verdict("repair", built_in=True)], {}, "not tested"),
    ],
)
def test_a_capability_holds_only_on_evidence(verdicts, run, expected):
    statuses = {each.title: each.status for each in capabilities(report(verdicts=verdicts, **run))}
    assert statuses["repair"] == expected


def test_a_users_own_claim_stands_beside_the_tasks_capabilities():
    mine = report(header={"capabilities": {"solve": "solve"}}, verdicts=[verdict("", "failed")])
    assert [each[:2] for each in capabilities(mine)] == [("solve", "not tested"), ("meet your own claims", "failed")]


def test_the_headline_does_not_stop_at_the_claims_that_held():
    verdicts = [verdict("grow"), verdict("shift"), verdict("repair", "failed", replayed=True)]
    assert headline(report(verdicts=verdicts, missing=["a"], failed_tests=["b"])) == (
        "2 claims tested: all held. It still fails 1 saved counterexample. 1 test of your own failed. "
        "The run is incomplete."
    )


def test_a_failed_training_condition_comes_with_its_advice():
    failed = verdict("grow", "failed", region={}, note="Check the target.")
    assert cautions(report(verdicts=[failed])) == [("Start here", "Check the target.")]
    assert cautions(report(verdicts=[verdict("repair", "failed")])) == []


def test_the_nearest_boundaries_are_ranked_by_share_of_their_range():
    rays = [
        boundary(name="noise", fails_at=5),
        boundary(name="severity-circle", fails_at=4),
        boundary(name="severity-slice", fails_at=2),
        boundary(name="angle", sign=-1, fails_at=-3),
        boundary(name="steps", origin=1, limit=1000, log=True, fails_at=100),
        boundary(name="canvas", status="no failure", holds_at=10),
    ]
    assert [ray.name for ray in nearest(report(boundaries=rays))] == ["severity-slice", "angle", "noise", "steps"]
    rim = boundary(name="severity-rim", known_failures=[KnownFailure(level=1, counterexample="", tally=tally(0))])
    assert nearest(report(boundaries=[*rays, rim]))[0] == rim

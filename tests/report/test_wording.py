import pytest
from pages import boundary, counterexample, eventful_report, report, tally, verdict

from nca_props.records.finding import Breach
from nca_props.report import terminal, wording

HEADER = report().header


@pytest.mark.parametrize(
    ("breach", "expected"),
    [
        (Breach(measure="wound_error", value=0.412, limit=0.26), "wound error 0.41, which must be at most 0.26"),
        (Breach(measure="detail", value=0.3, limit=0.5, at_least=True), "detail 0.3, which must be at least 0.5"),
        (Breach(measure="error", value=0.10004, limit=0.1), "error 0.10004, which must be at most 0.1"),
        (Breach(measure="error", value=None, limit=0.1), "error not finite, which must be at most 0.1"),
    ],
)
def test_a_failure_shows_the_criterion_at_fault(breach, expected):
    found = counterexample("case", failure="unhealed", error=0.011, breach=breach)
    assert wording.confirmation(HEADER, found) == f"0 of 4 fresh trials survived; unhealed, {expected}"


@pytest.mark.parametrize("status", ["no failure", "swept"])
def test_no_failure_is_never_said_after_one_was_seen(status):
    ray = boundary("+++++++++++", status=status, holds_at=10)
    assert "no failure" in wording.bracket_text(ray)
    ray.curve[3] = ray.curve[3].model_copy(update={"tally": tally(58, 59)})
    assert "no failure" not in wording.bracket_text(ray)


@pytest.mark.parametrize("status", ["held", "failed", "undecided"])
def test_every_verdict_shows_its_k_of_n(status):
    found = verdict("grow", status)
    found = found.model_copy(update={"evidence": tally(403, 500).model_copy(update={"interval": (0.769, 0.84)})})
    assert "403 of 500 survived (76.9% to 84%)" in wording.verdict_text(found)
    assert "403 of 500" in wording.failure_text(HEADER, found, None)


def test_kinds_of_failure_are_pooled_and_come_commonest_first():
    tallies = [tally(0, failures={"died": 1, "drifted": 3}), tally(0, failures={"drifted": 3, "slow": 3})]
    assert wording.failure_shares(tallies) == "drifted 60%, slow 30%, died 10%"


@pytest.mark.parametrize("failures", [0, 3, 30])
def test_the_last_screen_has_the_verdict_the_failures_and_the_nearest_boundaries(failures):
    verdicts = [verdict("grow"), *(verdict("repair", "failed", name=f"claim{n}") for n in range(failures))]
    lines = terminal.summary(eventful_report().model_copy(update={"verdicts": verdicts})).splitlines()
    assert max(map(len, lines)) <= 80
    screen = " ".join(" ".join(lines[-20:]).split())
    assert f"model: {failures + 1} claim" in screen
    assert "noise-above: about 5.1 (4.5 to 5.5); holds at 4, fails at 6" in screen
    assert all(f"FAILED do claim{n}: noise 6" in screen for n in range(min(failures, 3)))
    assert ("more, listed above" in screen) == (failures == 30)

import pytest
from pages import boundary, counterexample, eventful_report, report, tally, verdict

from nca_props.records.boundary import Estimate, KnownFailure
from nca_props.records.finding import Breach, Combination, Placed, Setting
from nca_props.records.report import Change
from nca_props.report import terminal, wording
from nca_props.report.figures import figures_of
from nca_props.report.tables import Tables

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
    assert wording.confirmation(HEADER, found) == f"0 of 4 fresh trials survived; unhealed, {expected}."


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
    # A failed claim's trials repeat what failed, so an interval would not be that of its region.
    reading = "with repeats of what failed" if status == "failed" else "76.9% to 84%"
    assert f"403 of 500 survived ({reading})" in wording.verdict_text(found)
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


def test_a_drawn_placement_has_both_its_counts_and_a_failure_word_its_meaning():
    placed = Placed(setting=Setting(settings={}), tally=tally(0, 40))
    found = counterexample("case", confirmation=tally(54, 80), placed=placed)
    failed = verdict("repair", "failed").model_copy(update={"counterexample": found})
    text = " ".join(wording.failure_text(HEADER, failed, None).split())
    assert "this very case survived in 0 of 40 fresh trials, and cases drawn at random in 54 of 80" in text
    assert "No cell is alive." in text
    row = Tables(report(verdicts=[failed])).counterexamples.iloc[0]
    assert list(row[["survived", "trials", "case_survived", "case_trials"]]) == [54, 80, 0, 40]


def test_a_users_own_check_is_not_called_survival_and_has_no_replay_command(tmp_path):
    found = counterexample("case", failure="check failed")
    failed = verdict("", "failed", predicate="test_bounded").model_copy(update={"counterexample": found})
    text = wording.failure_text(HEADER, failed, tmp_path)
    assert text.count("met the check") == 2
    assert not any(word in text for word in ("survived", "error", "replay"))


def test_a_confirmed_failure_is_named_and_marked_on_its_line():
    known = KnownFailure(level=2.5, counterexample="", tally=tally(0))
    ray = boundary("+++++++++++", status="no failure", holds_at=2, known_failures=[known], repeated_to=1)
    assert wording.bracket_text(ray) == "holds up to 2; by construction to 1; confirmed failure at 2.5"
    figure = figures_of(report(boundaries=[ray]))["envelope"]
    xs = {mark.look: mark.xs[0] for mark in figure.panels[0].marks if mark.kind == "line"}
    assert (xs["confirmed"] - xs["origin"]) / (344 - 2 * xs["origin"]) == pytest.approx(0.25)
    assert "confirmed" in figure.legend


def test_a_combination_says_when_the_envelope_does_not_vouch_for_a_part():
    combination = Combination(counterexample=counterexample("case"), alone=[], uncertified=["noise-above"])
    assert "past what the envelope certifies for noise-above" in wording.combination_text(combination)


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ((0.335, 0.29, 0.38), "0.335 (0.29 to 0.38)"),
        ((None, 0.9, None), "beyond 0.9"),
        ((None, None, 0.9), "beyond 0.9"),
        ((None, 0.7, None), "beyond 0.9 (0.7 to beyond 0.9)"),
        ((0.9, 0.9, None), "0.9 (0.9 to beyond 0.9)"),
    ],
)
def test_an_estimate_past_what_was_judged_says_so(ends, expected):
    assert wording.estimate_text(Estimate(value=ends[0], low=ends[1], high=ends[2]), reach=0.9) == expected


def test_the_gate_tells_same_from_could_not_tell_and_puts_the_largest_loss_first():
    at = {"measure": "halfway", "before": Estimate(value=0.5, low=0.4, high=0.6), "axis": "severity"}
    at["now"] = at["before"]
    changes = [
        Change(name="a", title="small", status="lost", share_lost=0.2, **at),
        Change(name="b", title="total", status="lost", share_lost=1, **at),
        Change(name="c", title="steady", status="same", detectable=0.08, **at),
        Change(name="d", title="murky", status="unclear", detectable=0.4, **at),
    ]
    text = " ".join(terminal.against_baseline(report(changes=changes, baseline="old")).split())
    values = "halfway before: 50% (40% to 60%); now: 50% (40% to 60%)"
    assert f"same steady {values}; a move of 8% would have been seen" in text
    assert f"could not tell murky {values}; a move of 40%" in text
    assert "baseline, old: 2 of 4 moved, and for 1 the trials could not tell" in text
    assert text.index("LOST total") < text.index("LOST small")
    assert "nothing in common" in terminal.against_baseline(report(baseline="old"))

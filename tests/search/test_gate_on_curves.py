from pathlib import Path

import pytest
from oracles import CURVES, flags_a_loss, searched, simulate, unchanged_comparison

import nca_props
from nca_props.records.finding import Tally
from nca_props.report.reading import read_report
from nca_props.search.bracket import swept_only
from nca_props.search.gate import against, change

STORED = Path(__file__).parents[1] / "fixtures/format-1"
DEFAULT_RUN, QUICK_RUN = (read_report(STORED / name) for name in ("snail-regenerate", "snail-persist"))


def but(record, **fields):
    return record.model_copy(update=fields)


def with_claim(report, name, **fields):
    return but(report, verdicts=[but(each, **fields) if each.name == name else each for each in report.verdicts])


def moved(report):
    return {each.name: each.status for each in report.changes if each.status not in ("same", "unclear")}


@pytest.mark.parametrize("curve", ["steep", "shallow"])
def test_a_boundary_that_moved_in_by_a_quarter_is_flagged(curve):
    assert sum(flags_a_loss(curve, rng) for rng in range(20)) >= 18


def test_an_unchanged_model_loses_nothing_and_is_mostly_the_same():
    statuses = [status for rng in range(3) for status in unchanged_comparison(rng, runs=20)]
    assert set(statuses) <= {"same", "unclear"}
    assert statuses.count("same") > 0.7 * len(statuses)


@pytest.mark.parametrize("levels", [[i / 40 for i in range(41)], [1 - i / 40 for i in range(41)]])
def test_a_swept_axis_is_compared_too_on_either_side(levels):
    wide, narrow = (searched(lambda x, e=e: abs(x - levels[0]) < e, 0, levels, search=swept_only) for e in (0.4, 0.1))
    lost = change(wide, narrow)
    assert (lost.status, change(narrow, wide).status) == ("lost", "gained")
    assert lost.share_lost == pytest.approx(0.75, abs=0.06)


def test_survival_that_sinks_everywhere_is_a_loss_though_the_cliff_stays():
    old, new = (searched(lambda x, height=height: height * (x < 0.5)) for height in (1, 0.75))
    assert change(old, new).status == "lost"


def test_the_loss_that_it_says_it_would_have_seen_is_seen():
    detectable = change(simulate("shallow", 0).boundary, simulate("shallow", 1).boundary).detectable
    assert 0.04 < detectable < 0.12
    old = searched(lambda x: CURVES["shallow"](x, 0.4))
    news = [searched(lambda x: CURVES["shallow"](x, 0.4 - detectable), rng) for rng in range(1, 9)]
    assert sum(change(old, new).status == "lost" for new in news) >= 6


def test_too_few_trials_are_unclear_and_a_lost_certificate_alone_is_no_loss():
    swept = next(each for each in DEFAULT_RUN.boundaries if each.name == "step_noise-above")
    assert change(swept, swept).status == "unclear"
    certified = simulate("step", 0).boundary
    assert change(certified, but(certified, status="undecided", holds_at=None)).status == "same"


@pytest.mark.parametrize(("now", "status"), [("blocked", "lost"), ("not applicable", "vanished"), (None, "vanished")])
def test_a_boundary_that_is_no_longer_measured(now, status):
    old = simulate("step", 0).boundary
    new = now and but(old, status=now, curve=[], holds_at=None, fails_at=None)
    assert (change(old, new).status, change(new, new or old).status) == (status, "same" if now else "new")


@pytest.mark.parametrize(
    ("fields", "status", "exit_code"),
    [
        ({}, "same", 0),
        ({"status": "failed"}, "lost", 1),
        ({"status": "blocked"}, "lost", 1),
        ({"status": "undecided"}, "unclear", 0),
        ({"status": "not applicable"}, "vanished", 3),
        ({"region": {"padding": ["zeros"]}}, "unclear", 0),
    ],
)
def test_claims_are_compared_beside_boundaries(fields, status, exit_code):
    old = but(DEFAULT_RUN, boundaries=DEFAULT_RUN.boundaries[:1])
    compared = against(old, with_claim(old, "padding", **fields))
    assert [each.status for each in compared.changes if each.name == "padding"] == [status]
    assert compared.gate_exit_code == exit_code


def test_a_claim_that_was_taken_off_the_card_vanishes():
    old = but(QUICK_RUN, header=but(QUICK_RUN.header, card=QUICK_RUN.header.card | {"claims": {"noise": {}}}))
    new = but(QUICK_RUN, verdicts=[each for each in QUICK_RUN.verdicts if each.name != "noise"])
    assert moved(against(old, new)) == {"noise": "vanished"}
    assert moved(against(old, but(new, partial=True))) == {}


def test_a_claim_left_undecided_by_far_more_deaths_is_lost():
    old, new = (
        with_claim(QUICK_RUN, "noise", status=status, evidence=Tally(survived=survived, trials=300, interval=(0, 1)))
        for status, survived in (("held", 300), ("undecided", 270))
    )
    assert moved(against(old, new)) == {"noise": "lost"}


def test_a_quick_run_and_a_default_baseline_are_compared_on_what_both_have():
    quick = but(DEFAULT_RUN, header=QUICK_RUN.header, boundaries=[])
    assert (against(DEFAULT_RUN, quick).exit_code, against(quick, DEFAULT_RUN).exit_code) == (0, 0)
    worse = moved(against(DEFAULT_RUN, QUICK_RUN))
    assert (worse["rim"], worse["large speckle, 50%"], "vanished" in worse.values()) == ("lost", "lost", False)


def test_a_comparison_of_nothing_does_not_pass():
    first, second = (
        but(DEFAULT_RUN, partial=True, verdicts=[], matrix=[], boundaries=[each]) for each in DEFAULT_RUN.boundaries[:2]
    )
    assert (against(first, second).exit_code, against(first, first).exit_code) == (3, 0)


def test_a_model_that_tolerates_less_noise_is_flagged_and_one_that_tolerates_more_is_not(zoo):
    base, worse, better = (
        nca_props.load(zoo / f"faults/{name}.pt").boundary("noise-above") for name in ("base", "worse", "better")
    )
    assert change(base, worse).status == "lost"
    assert change(base, better).status in ("same", "gained")

from pathlib import Path

import pytest

from nca_props.records.boundary import Estimate
from nca_props.records.finding import Setting, Tally
from nca_props.report.reading import read_report
from nca_props.search.agreement import capped, reconciled
from nca_props.search.tally import interval

STORED = Path(__file__).parents[1] / "fixtures/format-1"
SNAIL = read_report(STORED / "snail-regenerate").model_copy(update={"matrix": []})
FAILED = next(verdict for verdict in read_report(STORED / "snail-persist").verdicts if verdict.name == "rim")


def but(record, **fields):
    return record.model_copy(update=fields)


def counted(survived, trials):
    return Tally(survived=survived, trials=trials, interval=interval(survived, trials))


def failing_at(text, report=SNAIL, survived=10, **fields):
    setting = Setting(settings=dict(pair.split("=") for pair in text.split()))
    found = but(FAILED.counterexample, setting=setting, confirmation=counted(survived, 40))
    return but(report, verdicts=[but(FAILED, counterexample=found, **fields)])


def changed(report):
    after = reconciled(report)
    assert reconciled(after) == after
    return {new.name: new for old, new in zip(report.boundaries, after.boundaries, strict=True) if old != new}


def test_a_claims_failure_caps_its_ray_and_is_marked_on_it():
    ((name, rim),) = changed(failing_at("damage=rim severity=0.025")).items()
    assert (name, rim.holds_at, rim.fails_at, rim.region) == ("severity-above-rim", 0, 0.025, None)
    assert [(each.level, each.counterexample) for each in rim.known_failures] == [(0.025, "rim")]
    assert (rim.dips, rim.islands) == ([(0.025, 0.025)], [(0.04, 0.36)])


@pytest.mark.parametrize(
    ("setting", "name", "level"),
    [
        ("seed_offset=0,-7", "seed_offset-below-left", 7),
        ("seed_offset=1,1", "seed_offset-above-down_right", 1),
        ("canvas=75x75", "canvas-above", 75),
        ("canvas=64x201", "canvas-above-wide", 201),
        ("fire_rate=0.53", "fire_rate-above", 0.53),
        ("steps=1999", "steps-above", 1999),
    ],
)
def test_a_failure_is_placed_between_the_levels_tried(setting, name, level):
    rays = changed(failing_at(setting))
    assert {key: (ray.status, ray.fails_at) for key, ray in rays.items()} == {name: ("bracketed", level)}


@pytest.mark.parametrize(
    "report",
    [
        failing_at("seed_offset=3,7"),
        failing_at("noise=0.01 canvas=70x70"),
        failing_at("damage=rim severity=0.1 wound_at=1,1"),
        failing_at("steps=3000"),
        failing_at("noise=0.01", survived=36, probability=0.99),
        failing_at("noise=0.01", predicate="test_mine"),
    ],
)
def test_what_is_no_failure_of_survival_on_a_ray_changes_none(report):
    assert changed(report) == {}


def test_the_region_shrinks_to_a_level_that_has_its_own_evidence():
    ray = next(each for each in SNAIL.boundaries if each.name == "steps-below")
    (steps,) = changed(failing_at("steps=68")).values()
    assert (ray.region, steps.holds_at, steps.region) == ({"steps": [67, 128]}, 69, {"steps": [69, 128]})


def test_estimates_take_the_failure_in():
    stale = Estimate(value=0.45, low=0.4, high=0.5)
    report = but(SNAIL, boundaries=[but(ray, estimate=stale) for ray in SNAIL.boundaries])
    (rim,) = changed(failing_at("damage=rim severity=0.025", report)).values()
    assert rim.estimate.high <= 0.025


def test_a_dip_in_the_rays_own_trials_caps_it():
    ray = next(each for each in SNAIL.boundaries if each.name == "noise-above")
    dipping = but(ray, curve=[but(p, tally=counted(15, 30)) if p.level == 0.04 else p for p in ray.curve])
    assert (capped(ray, [], 0.9), capped(dipping, [], 0.9).fails_at) == (ray, 0.04)


@pytest.mark.parametrize(("noise", "uncertified"), [(0.085, [[]]), (0.09, [["noise-above"]]), (0.105, [])])
def test_a_combination_claims_no_more_of_its_parts_than_the_envelope(noise, uncertified):
    hunt = SNAIL.hunts[0]
    found = [but(hunt.found[0], parts={"noise-above": noise, "canvas-above": 100})]
    (after,) = reconciled(but(SNAIL, hunts=[but(hunt, found=found)])).hunts
    assert [each.uncertified for each in after.found] == uncertified
    assert ("fails alone" in after.note) == (not uncertified)


def test_a_swept_axis_is_marked_and_its_estimate_moves_but_nothing_is_certified():
    report = but(
        SNAIL, boundaries=[but(ray, estimate=Estimate(value=None, low=180, high=None)) for ray in SNAIL.boundaries]
    )
    (angle,) = changed(failing_at("angle=30", report)).values()
    assert (angle.status, angle.fails_at, angle.known_failures[0].level) == ("swept", None, 30)
    assert angle.estimate.value <= 30


def test_a_row_of_the_matrix_counts_only_if_it_clearly_fails():
    row = next(each for each in read_report(STORED / "snail-regenerate").matrix if each.label == "noise 0.05")
    unlucky, failing = (but(SNAIL, matrix=[but(row, tally=counted(survived, 16))]) for survived in (12, 5))
    assert (changed(unlucky), changed(failing)["noise-above"].fails_at) == ({}, 0.05)

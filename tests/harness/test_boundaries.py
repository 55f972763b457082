from dataclasses import replace
from statistics import NormalDist

import pytest

import nca_props
from nca_props.harness.boundaries import locate
from nca_props.harness.counterexamples import counterexample
from nca_props.records.condition import derive_rng
from nca_props.records.outcome import Outcome
from nca_props.search.falsify import confirm


def located(name, outcome, **more):
    """The snail's axes and controls, with outcome(condition, a standard normal draw) in place of its trials."""
    nca = nca_props.load()
    nca.runner.evaluate = lambda cases: [
        outcome(case.condition, NormalDist().inv_cdf(derive_rng(*case) / 2**48)) for case in cases
    ]
    nca.runner.still = nca.runner.film = lambda case: None
    return locate(nca.context, nca.guided.rays[name], **more)


def noisy_error(condition, draw):
    """At a threshold t, survival is a half at severity 5 t, and 0.9 at 0.064 less."""
    error = max(condition.get("severity", 0) / 5 + 0.01 * draw, 0)
    return Outcome(error <= 0.1, error, least_threshold=error)


def test_estimates_at_the_threshold_and_at_others_come_from_the_same_trials():
    found = located("severity-above-speckle", noisy_error)
    assert found.estimate.low < 0.436 < found.estimate.high
    assert found.area.low < 0.5 / 0.95 < found.area.high
    assert [each.threshold for each in found.thresholds] == [0.05, 0.07, 0.1, 0.14, 0.2]
    assert [each.halfway.value for each in found.thresholds[:4]] == pytest.approx([0.25, 0.35, 0.5, 0.7], abs=0.06)
    assert found.thresholds[2].estimate == found.estimate
    assert sum(len(point.least_thresholds) for point in found.curve) == found.trials


def test_a_shock_curve_starts_from_the_unshocked_trial_of_the_same_length():
    card = nca_props.load().subject.card
    start = located("severity-above-speckle", noisy_error).curve[0]
    assert start.setting.settings == {"steps": str(card["steps"] + card["recovery_steps"])}
    assert located("fire_rate-above", noisy_error).curve[0].setting.settings == {}


def test_a_width_is_reached_or_the_note_says_why_not():
    found = located("severity-above-speckle", noisy_error, width=0.035)
    assert max(each.high - each.low for each in (found.estimate, found.halfway)) <= 0.0351
    assert found.note == ""
    cliff = located("step_noise-above", lambda c, draw: Outcome(c.get("step_noise", 0) < 0.051, 0), width=1e-4)
    assert (cliff.holds_at, cliff.fails_at) == (0.05, 0.052)
    assert cliff.note == "An interval is still wider than 0.0001: the axis has no finer levels."


@pytest.mark.parametrize("width", [0, -1, float("nan"), "0.1"])
def test_a_width_must_be_a_positive_number(width):
    with pytest.raises(nca_props.InputError, match="not a number above 0"):
        located("noise-above", noisy_error, width=width)


def test_no_failure_says_when_trials_failed():
    found = located("fire_rate-below", lambda condition, draw: Outcome(draw < 2.05, 0))
    deaths = sum(point.tally.trials - point.tally.survived for point in found.curve)
    assert (found.status, found.note) == ("no failure", f"{deaths} of its trials failed, but no level was shown to.")


def test_a_boundary_of_repeated_trials_says_that_it_holds_by_construction():
    nca = nca_props.load()
    wider = nca.guided.rays["canvas-above-wide"]
    found = locate(nca.context, replace(wider, levels=wider.levels[:3]))
    assert (found.repeated_to, found.status) == (found.limit, "no failure")
    assert "holds by construction" in found.note
    partly = located("canvas-below", lambda c, draw: Outcome(True, 0, repeated=min(c.get("canvas", [64])) >= 50))
    assert (partly.repeated_to, partly.note) == (50, "")


@pytest.mark.parametrize(
    ("model", "settings", "written_out"),
    [
        ("snail-persist", {"damage": "circle", "severity": 0.2}, {"wound_at"}),
        ("maze-bfs", {"steps": 12}, {"maze"}),
        ("snail-regenerate", {"steps": 20}, None),
    ],
)
def test_a_drawn_placement_has_a_count_of_its_own(model, settings, written_out):
    nca = nca_props.load(model, profile="quick")
    failure = confirm(nca.context.sampler("test"), nca.condition(settings), 0.9, 0.01)
    found = counterexample(nca.context, "name", failure)
    if written_out is None:
        assert found.placed is None
        return
    assert found.placed.setting.settings.keys() - settings.keys() == written_out
    assert found.placed.tally.survived <= 1 < found.placed.tally.trials
    assert not nca.run(found.placed.setting.settings, rng=found.rng).survived

from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import nca_props
from nca_props import Falsified, InputError
from nca_props import strategies as st
from nca_props.properties import test_claims as shipped
from nca_props.records.outcome import Outcome
from nca_props.records.plan import Claim
from nca_props.records.report import SavedCounterexample
from nca_props.report.wording import failure_text


class Synthetic:
    """The snail's axes and controls, with trials whose survival is known."""

    def __init__(self, runner, survival, **fields):
        self._runner, self._survival, self._fields = runner, survival, fields

    def __getattr__(self, name):
        return getattr(self._runner, name)

    def evaluate(self, cases, states=False):
        lived = [case.rng / 2**48 < self._survival(case.condition) for case in cases]
        return [Outcome(each, 0.0, None if each else "died", **self._fields) for each in lived]

    def film(self, case):
        return None


def synthetic(survival, rng=0, **fields):
    nca = nca_props.load(profile="quick", rng=rng)
    nca.runner = nca.context.runner = Synthetic(nca.runner, survival, **fields)
    return nca


def verdict_of(call, *arguments, **options):
    with pytest.raises(Falsified) as raised:
        call(*arguments, **options)
    return raised.value.verdict


def saved_from(nca, verdict):
    return [SavedCounterexample(header=nca.header, counterexample=verdict.counterexample, claim=verdict)]


def noisy(survival):
    return lambda condition: survival if condition.get("noise", 0) >= 0.03 else 1


def test_a_held_claim_states_its_region_and_evidence():
    nca = synthetic(lambda condition: 1)
    region = {"damage": ["slice", "band"], "severity": (0, 0.2), "canvas": (64, 80), "padding": ["zeros", "circular"]}
    verdict = nca.check(st.conditions(nca, **region))
    parts = {"damage band, slice", "severity 0 to 0.2", "canvas 64x64 to 80x80", "padding circular, zeros"}
    assert set(verdict.statement.removeprefix("survive ").split("; ")) == parts
    assert (verdict.evidence.survived, verdict.evidence.interval[0] > 0.9) == (verdict.trials, True)
    assert "construction" not in verdict.note


def test_an_undecided_claim_does_not_pass_and_its_way_out_works():
    nca = synthetic(lambda condition: 0.9 if "noise" in condition else 1)
    verdict = verdict_of(nca.check, st.conditions(nca, noise=0.01))
    assert (verdict.status, verdict.counterexample, verdict.evidence.trials) == ("undecided", None, 800)
    text = failure_text(nca.header, verdict, None)
    assert f"{verdict.evidence.survived} of 800" in text
    assert "thorough" in text
    lower = float(verdict.note.partition("probability = ")[2].partition(",")[0])
    assert nca.check(st.conditions(nca, noise=0.01), probability=lower).status == "held"


def test_failures_that_are_spread_thinly_fail_together():
    nca = synthetic(lambda condition: 0.8 if "noise" in condition else 1)
    verdict = verdict_of(nca.check, st.conditions(nca, noise=(0.01, 0.05)))
    assert (verdict.status, verdict.evidence.interval[1] < 0.9) == ("failed", True)
    assert verdict.counterexample.confirmation.survived < verdict.counterexample.confirmation.trials


@pytest.mark.parametrize("rng", range(3))
@pytest.mark.parametrize(("end", "wall"), [(0.025, 1), (0.021, 0.04)])
def test_a_dead_band_shrinks_to_its_near_edge_even_before_a_wall(end, wall, rng):
    nca = synthetic(lambda c: not 0.02 <= c.get("noise", 0) <= end and c.get("noise", 0) < wall, rng)
    found = verdict_of(nca.check, st.conditions(nca, noise=(0, 0.05))).counterexample
    assert (found.setting.settings, found.minimal) == ({"noise": "0.02"}, True)


def test_only_a_control_that_fails_the_claims_own_probability_blocks_it():
    doubtful, poor = (
        synthetic(lambda condition, base=base: 1 if "fire_rate" in condition else base) for base in (0.9, 0.75)
    )
    faster = st.conditions(poor, fire_rate=0.6)
    assert verdict_of(doubtful.check, st.conditions(doubtful)).status == "undecided"
    assert doubtful.check(faster).status == "held"
    assert verdict_of(poor.check, faster).status == "blocked"
    assert poor.check(faster, probability=0.6).status == "held"


def test_a_claim_of_repeated_trials_says_that_it_holds_by_construction():
    nca = synthetic(lambda condition: 1, repeated=True)
    assert "by construction" in nca.check(st.conditions(nca, padding=["zeros", "circular"])).note
    assert "by construction" not in nca.check(st.conditions(nca)).note


def test_holds_needs_evidence_and_ignores_the_order_of_questions():
    levels = [0.6, 0.8, 0.85, 0.91, 0.92, 0.93, 0.98, 1.0]
    forward, backward = (synthetic(lambda condition: condition["fire_rate"]) for _ in range(2))
    answers = [forward.holds(fire_rate=level) for level in levels]
    assert answers == [backward.holds(fire_rate=level) for level in levels[::-1]][::-1]
    assert (answers[:3], answers[-2:]) == ([False] * 3, [True] * 2)


@pytest.mark.parametrize("rng", range(4))
def test_a_lucky_trial_does_not_clear_a_saved_counterexample(rng):
    claim, broken = Claim("noise", "noise", "shift", "survive noise", {"noise": [0, 0.05]}, 0.9), synthetic(noisy(0))
    found = verdict_of(broken.check, st.conditions(broken, **claim.region), claim).counterexample
    lucky = found.model_copy(update={"rng": 0})
    assert verdict_of(synthetic(noisy(0.5), rng).replay, claim, lucky).status == "failed"
    assert synthetic(noisy(1), rng).replay(claim, lucky).evidence.trials == 36


def test_a_users_own_failure_is_replayed_first_while_the_check_draws_it():
    def again(survival, strategy):
        nca = synthetic(survival)
        nca.saved = saved_from(broken, first)
        with suppress(Falsified):
            nca.check(strategy)
        return [(verdict.replayed, verdict.status) for verdict in nca.findings]

    broken = synthetic(noisy(0))
    whole = st.conditions(broken, noise=(0, 0.05))
    first = verdict_of(broken.check, whole)
    assert again(noisy(0), st.conditions(broken, noise=(0, 0.05))) == [(True, "failed")]
    assert again(noisy(0), st.conditions(broken, noise=(0, 0.06))) == [(True, "failed")]
    assert again(noisy(1), whole) == [(True, "held"), (False, "held")]
    dropped = [(True, "not applicable"), (False, "held")]
    assert again(noisy(0), st.conditions(broken, noise=(0, 0.02))) == dropped
    assert again(lambda c: c.get("noise") != 0.03, whole.filter(lambda c: c.get("noise") != 0.03)) == dropped


def test_a_users_claim_on_an_axis_that_cannot_vary_is_refused_and_a_default_one_is_not():
    nca = synthetic(lambda condition: 1)
    nca.space.axes["padding"] = replace(nca.space.axis("padding"), fixed_because="its code pads")
    paddings = st.conditions(nca, padding=["zeros", "circular"])
    with pytest.raises(InputError, match="its code pads"):
        nca.check(paddings)
    assert nca.check(paddings, Claim("padding", "padding", "shift", "", {}, 0.9)).status == "not applicable"


@pytest.fixture
def snail():
    return nca_props.load(profile="quick")


def test_a_trial_shows_its_last_state_and_every_state_before(snail):
    states = list(snail.trajectory(steps=5, rng=3))
    assert (len(states), states[0].shape, int(states[0][3].sum())) == (6, (16, 64, 64), 1)
    np.testing.assert_allclose(snail.run(steps=5, rng=3).state, states[-1], atol=1e-6)


def test_a_predicate_is_shrunk_and_explained(snail):
    def stays_narrow(trial):
        assert trial.state.shape[2] < 70, "too wide"

    verdict = verdict_of(snail.check, st.conditions(snail, steps=1, canvas=["64x64", "64x80"]), holds=stays_narrow)
    assert verdict.counterexample.setting.settings == {"canvas": "64x70", "steps": "1"}
    assert verdict.statement.startswith("satisfy stays_narrow under ")
    assert (verdict.predicate, "too wide" in verdict.note) == ("claim", True)


@pytest.mark.parametrize(
    "holds",
    [
        lambda trial: np.abs(trial.state).max() < 100,
        lambda trial: torch.as_tensor(trial.state).abs().max() < 100,
        lambda trial: np.testing.assert_array_less(trial.state, 100),
    ],
)
def test_a_predicate_decides_alone_however_it_answers(snail, holds):
    assert not snail.run(steps=1).survived
    assert snail.check(st.conditions(snail, steps=1), holds=holds).status == "held"


def forgets_to_return(trial):
    """It would assert that the error is small."""
    _ = trial.error < 1


def returns_only_success(trial):
    assert trial.state is not None
    if trial.survived:
        return True
    return None


@pytest.mark.parametrize(
    ("holds", "message"),
    [
        (forgets_to_return, "returned None"),
        (returns_only_success, "returned None"),
        (lambda trial: trial.state < 100, r"\.all\(\)"),
        (lambda trial: trial.state.max(), r"returned \d"),
        (True, "function of one trial"),
        (False, "function of one trial"),
    ],
)
def test_a_predicate_that_gives_no_answer_is_refused(snail, holds, message):
    with pytest.raises(InputError, match=message):
        snail.check(st.conditions(snail, steps=1), holds=holds)


def test_a_predicate_that_crashes_is_no_verdict(snail):
    with pytest.raises(ZeroDivisionError) as raised:
        snail.check(st.conditions(snail, steps=1), holds=lambda trial: 1 / 0)
    assert ("rng=" in raised.value.__notes__[0], snail.findings) == (True, [])


def test_every_claim_of_any_task_gets_one_shipped_property(snail):
    odd = [
        Claim("own_topic", "stays sharp", "", "", {"blur": [0, 1]}, 0.9),
        Claim("more_axes", "persist", "", "", {"steps": [1, 9], "noise": 0.1}, 0.9),
        Claim("other_noise", "other", "", "", {"noise": 0.1}, 0.9),
        Claim("no_axes", "other", "", "", {}, 0.9),
    ]
    claims = [*snail.runner.claims(), *nca_props.load("maze-bfs").runner.claims(), *odd]
    snail.runner = SimpleNamespace(claims=lambda: claims)
    tests = {name: test.pytestmark[0].args for name, test in vars(shipped).items() if name.startswith("test_")}
    items = [(claim, name) for name, (key, select) in tests.items() if key == "claim" for claim in select(snail)]
    assert sorted(claim for claim, _ in items) == sorted(claim.name for claim in claims)
    assert {claim for claim, name in items if name == "test_survives_in_region"} == {
        "own_topic",
        "more_axes",
        "no_axes",
    }

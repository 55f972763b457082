import pytest
from commands import copy_of

import nca_props
from nca_props import strategies as st
from nca_props.harness.boundaries import with_controls_of
from nca_props.records.condition import Condition
from nca_props.records.plan import CombinedRay

SNAIL = nca_props.load(profile="quick")


def verdicts(nca):
    for claim in nca.runner.claims():
        try:
            yield nca.check(st.conditions(nca, **claim.region), claim)
        except nca_props.Falsified as falsified:
            yield falsified.verdict


def test_a_failed_training_condition_blocks_all_but_rollout_length_and_says_what_to_check(tmp_path):
    card = copy_of("snail-regenerate", tmp_path).with_suffix(".toml")
    card.write_text(card.read_text().replace("target_offset = [0, 0]", "target_offset = [0, 2]"))
    nca = nca_props.load(tmp_path / "model.safetensors")
    found = {verdict.name: verdict for verdict in verdicts(nca)}
    grow, persist, translation = (found.pop(name) for name in ("grow", "persist", "translation"))
    assert (grow.counterexample.failure, persist.status, translation.status) == ("drifted", "failed", "held")
    assert "target_offset" in grow.note
    assert {verdict.status for verdict in found.values()} == {"blocked"}
    assert [nca.boundary(ray).status for ray in ("noise-above", "steps-below")] == ["blocked", "fails at once"]


def test_a_region_that_includes_clipped_conditions_is_not_satisfied():
    with pytest.raises(nca_props.Falsified, match="clipped") as raised:
        SNAIL.check(st.conditions(SNAIL, seed_offset=["0,0", "0,24"]))
    assert raised.value.verdict.counterexample.setting.settings == {"seed_offset": "0,19"}


def test_a_part_without_a_shock_is_tried_alone_for_as_long_as_the_whole():
    whole = Condition(noise=0.01, fire_rate=0.8)
    parts = [with_controls_of(SNAIL.context, whole, Condition({key: whole[key]})) for key in whole]
    assert parts == [{"fire_rate": 0.8, "steps": 384}, {"noise": 0.01}]


def test_it_finds_unaided_that_noise_and_a_large_canvas_fail_together():
    hunt, *maps = nca_props.load(rng=2).survey(CombinedRay("noise-above"))
    assert set(hunt.found[0].counterexample.setting.settings) == {"canvas", "noise"}
    survived = {(cell.x > 0, cell.y > 64): cell.survived for cell in maps[0].cells}
    assert (survived[False, True], survived[True, True]) == (3, 0)


def test_a_boundary_says_what_was_only_assumed(tmp_path):
    card = copy_of("snail-regenerate", tmp_path).with_suffix(".toml")
    card.write_text(card.read_text().replace('padding = "zeros"\n\n', "\n"))
    found = nca_props.load(tmp_path / "model.safetensors").boundary("seed_offset-below-left")
    assert found.note == "padding = zeros in training is assumed"


def test_check_refuses_a_strategy_of_anything_but_conditions():
    with pytest.raises(nca_props.InputError, match="strategy of conditions"):
        SNAIL.check(st.fire_rates())

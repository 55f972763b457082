import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from authors import BANK, SNAIL, Plain, saved, weights
from PIL import Image

from nca_props import Custom, Falsified, InputError, OwnAxis, load, strategies
from nca_props.model.subject import BUNDLED
from nca_props.records.condition import Case
from nca_props.tasks.growth.inference import question
from nca_props.tasks.growth.inference.growing import Grower
from nca_props.tasks.growth.inference.search import Fit, Search

USUAL = {
    "filters": ["identity", "sobel_x/8", "sobel_y/8"], "order": "interleaved", "alive": "both", "seed": "alpha+hidden",
    "activation": "relu", "clamp": None, "padding": "zeros", "fire_rate": 0.5, "step_size": 1, "target_size": None,
    "target_offset": [0, 0], "colour": "premultiplied", "steps": 128,
}  # fmt: skip
STATED = 'filters = ["identity", "sobel_x/8", "sobel_y/8"]\norder = "interleaved"\n'


@pytest.fixture
def short_search(monkeypatch, tmp_path):
    monkeypatch.setattr(question, "BUDGET", question.BUDGET // 10)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def departures(nca):
    return {key: nca.subject.card[key] for key, value in USUAL.items() if nca.subject.card[key] != value}


def untrained():
    return weights() | {"fc2.weight": weights()["fc2.weight"].roll(1, 1)}


def test_the_common_convention_is_found_and_what_growth_cannot_tell_is_assumed(tmp_path):
    nca = load(saved(tmp_path, weights()), SNAIL)
    assert departures(nca) == {}
    origins = nca.subject.origins
    assert (origins["order"], origins["padding"], origins["alive"]) == ("inferred", "assumed", "assumed")
    assert nca.subject.notes[0].startswith("There is no card")
    notes = {claim.name: claim.note for claim in nca.runner.claims()}
    assert "padding = zeros in training is assumed" in notes["padding"]
    assert "alive = both in training is assumed" in notes["slice"]
    assert not notes["grow"]


def test_a_full_card_is_taken_at_its_word(monkeypatch):
    monkeypatch.setattr(Grower, "growth", None)
    nca = load("snail-persist")
    assert not nca.subject.notes
    assert [claim.name for claim in nca.runner.claims() if claim.note] == ["translation"]


@pytest.mark.parametrize("arranged", [(0, 1, 2), (0, 2, 1)])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_signs_and_transposes_are_told_from_the_mirrored_pattern(tmp_path, arranged, signs):
    nca = load(saved(tmp_path, weights(True, (1, 8 * signs[0], 8 * signs[1]), arranged)), SNAIL)
    names = ["-" * (sign < 0) + f"sobel_{'.xy'[axis]}" for sign, axis in zip(signs, arranged[1:], strict=True)]
    assert departures(nca) == {"filters": ["identity", *names], "order": "blocks"}
    assert nca.run().survived


def test_identity_last_and_a_fourth_filter(tmp_path):
    last = load(saved(tmp_path, weights(arranged=(1, 2, 0))), SNAIL)
    assert departures(last) == {"filters": ["sobel_x/8", "sobel_y/8", "identity"]}
    four = weights(blocks=True)
    four["fc1.weight"] = torch.cat([four["fc1.weight"], torch.zeros(128, 16, 1, 1)], 1)
    nca = load(saved(tmp_path, four), SNAIL)
    assert departures(nca) == {"filters": [*USUAL["filters"], "laplacian"], "order": "blocks"}
    assert nca.subject.origins["filters"] == "ambiguous"


def test_stored_filters_and_saved_settings_are_read(tmp_path):
    odd = BANK.repeat(16, 1, 1)[:, None] * torch.linspace(1, 3, 48).view(48, 1, 1, 1)
    content = weights() | {"sense.weight": odd}
    content["fc1.weight"] = content["fc1.weight"] / torch.linspace(1, 3, 48).view(1, 48, 1, 1)
    nca = load(saved(tmp_path, {"model": content, "config": {"fire_rate": 0.55}}), SNAIL)
    assert departures(nca) == {"filters": ["stored"], "fire_rate": 0.55}
    assert nca.subject.origins["filters"] == nca.subject.origins["fire_rate"] == "read"


@pytest.mark.parametrize(("corner", "offset"), [((0, 0), [1, 2]), ((3, 1), [-2, 1])])
def test_the_offset_of_a_padded_target_is_fitted_under_a_mirror(tmp_path, corner, offset):
    sheet = Image.new("RGBA", (45, 43))
    sheet.paste(Image.open(SNAIL), corner[::-1])
    sheet.save(tmp_path / "padded.png")
    nca = load(saved(tmp_path, weights(scales=(1, -1, 1), arranged=(0, 2, 1))), tmp_path / "padded.png")
    assert departures(nca) == {"filters": ["identity", "-sobel_y/8", "sobel_x/8"], "target_offset": offset}
    assert nca.run().survived


@pytest.mark.parametrize(
    ("size", "card", "fitted"),
    [((320, 320), None, 40), ((320, 320), "target_size = 40", 40), ((37, 37), None, 40), ((136, 128), None, [40, 40])],
)
def test_a_target_of_another_size_than_it_was_trained_at(tmp_path, size, card, fitted):
    nca = load(saved(tmp_path, weights(), card), Image.open(SNAIL).resize(size, Image.Resampling.LANCZOS))
    assert departures(nca) == {"target_size": fitted}
    assert nca.subject.card["canvas"] == [72, 72]


def test_an_image_that_is_premultiplied_already_is_not_multiplied_again(tmp_path):
    image = np.array(Image.open(SNAIL)) / 255
    image[..., :3] *= image[..., 3:]
    nca = load(saved(tmp_path, weights()), image)
    assert departures(nca) == {"colour": "straight"}
    np.testing.assert_allclose(nca.subject.target, load().subject.target, atol=1e-6)


@pytest.mark.parametrize(
    ("how", "name", "size"),
    [
        ("TRANSPOSE", "transpose", 40), ("TRANSVERSE", "antitranspose", 40), ("ROTATE_90", "right", 100),
        ("ROTATE_270", "left", 40), ("ROTATE_180", "half", 40), ("FLIP_LEFT_RIGHT", "mirror", 32),
        ("FLIP_TOP_BOTTOM", "flip", 40),
    ],
)  # fmt: skip
def test_the_target_is_turned_where_the_filters_cannot_be(tmp_path, how, name, size):
    image = Image.open(SNAIL).transpose(Image.Transpose[how]).resize((size, size), Image.Resampling.LANCZOS)
    path = saved(
        tmp_path, weights() | {"bank": BANK.repeat(16, 1, 1)[:, None]}, 'alive = "both"\nseed = "alpha+hidden"'
    )
    subject = load(path, image, Custom("authors:Plain") if name in ("transpose", "right") else None).subject
    assert (subject.card["target_turn"], subject.origins["target_turn"]) == (name, "inferred")
    assert subject.card["target_offset"] == [0, 0]
    np.testing.assert_allclose(subject.target, load().subject.target, atol=1e-6 if size == 40 else 0.35)


def test_a_live_module_and_a_tensor_need_three_growths(monkeypatch):
    module, started, start = Plain(), [], Grower._started
    module.load_state_dict(weights(), strict=False)
    target = torch.tensor(load().subject.target).permute(2, 0, 1)[None].requires_grad_()
    monkeypatch.setattr(Grower, "_started", lambda *given: started.append(given) or start(*given))
    assert load(module, target).run().error < 0.01
    assert len(started) == 3


def test_weight_norm_is_folded(tmp_path):
    first, content = weights()["fc1.weight"], weights()
    del content["fc1.weight"]
    parts = {"fc1.weight_g": first.norm(dim=1, keepdim=True), "fc1.weight_v": 1.15 * first}
    assert departures(load(saved(tmp_path, content | parts), SNAIL)) == {}


@pytest.mark.parametrize(
    ("error", "scaled", "believed"),
    [(0.06, True, False), (0.02, True, False), (0.06, False, False), (0.02, False, True)],
)
def test_a_rough_or_smaller_copy_under_rare_filters_is_no_fit(error, scaled, believed):
    def judge(fields, rngs):
        return Fit(error, scaled=scaled) if fields["filters"] == "sobel/16" else Fit(0.9)

    search = Search({"filters": {"sobel/8": 0, "sobel/16": 6}}, judge, Grower(None, Custom(), 0), 1, range(4))
    assert (search.error(search.best(16)) <= 0.1) == believed


def test_an_unusual_value_is_dropped_once_a_later_one_takes_its_reason():
    errors = {(0.5, 60): 0.4, (1.0, 60): 0.2, (1.0, 28): 0.018, (0.5, 28): 0.001}
    options = {"fire_rate": {0.5: 0, 1.0: 3}, "canvas": {60: 0, 28: 5}}

    def judge(fields, rngs):
        return Fit(errors[fields["fire_rate"], fields["canvas"]])

    search = Search(options, judge, Grower(None, Custom(), 0), 1, range(4))
    assert search._more_common({"fire_rate": 1.0, "canvas": 28}) == {"fire_rate": 0.5, "canvas": 28}
    assert search.best(16) == {"fire_rate": 0.5, "canvas": 28}


@pytest.mark.parametrize("side", [16, 128])
def test_a_model_trained_with_no_margin_is_given_none(side):
    folder = Path(__file__).parents[3] / "fixtures" / "walled"
    nca = load(folder / "walled.safetensors", Image.open(folder / "walled.png").resize((side, side)))
    assert departures(nca) == ({} if side == 16 else {"target_size": 16})
    assert nca.subject.card["canvas"] == [16, 16]
    assert nca.run().error < 0.01


@pytest.mark.parametrize(
    ("changed", "target", "cause"),
    [
        ({"fc2.weight": torch.zeros(16, 128)}, SNAIL, "It is untrained"),
        ({"fc2.weight": torch.zeros(16, 128), "fc2.bias": -torch.ones(16)}, SNAIL, "It dies"),
        ({"norm.weight": torch.ones(48)}, SNAIL, "Run its own code with --module.*have a norm, which"),
        ({}, np.pad(np.ones((60, 12, 4)) * [0, 0, 1, 1], [(1, 1), (1, 1), (0, 0)]), ".*not the target"),
    ],
)
def test_a_refusal_leads_with_the_cause_that_was_seen(tmp_path, short_search, changed, target, cause):
    with pytest.raises(InputError, match=f"model.pt: {cause}"):
        load(saved(tmp_path, weights() | changed), target)


def test_a_gate_is_refused_though_the_card_states_the_rule(tmp_path):
    card = (BUNDLED / "snail-grow.toml").read_text()
    with pytest.raises(InputError, match=r"Run its own code with --module.*a gate"):
        load(saved(tmp_path, weights() | {"gate.weight": torch.zeros(16, 48, 1, 1)}, card), SNAIL)


@pytest.mark.parametrize("name", ["white.jpg", "white.png"])
def test_a_target_on_white_is_cut_out(tmp_path, name):
    Image.alpha_composite(Image.new("RGBA", (40, 40), "white"), Image.open(SNAIL)).convert("RGB").save(
        tmp_path / name, quality=95
    )
    nca = load(saved(tmp_path, weights()), tmp_path / name)
    assert (departures(nca), nca.subject.card["background"]) == ({}, "outside")
    assert nca.run().survived


def test_steps_follow_the_error_curve(tmp_path):
    nca = load(saved(tmp_path, weights(), "fire_rate = 0.15"), SNAIL)
    assert nca.subject.card["steps"] > 128
    assert nca.subject.card["target_size"] is None
    assert nca.measure(trials=16).survived >= 15 > nca.measure(trials=16, steps=128).survived


def test_a_rarer_rule_is_found_when_the_common_one_fails(tmp_path):
    doubled = weights() | {"fc2.weight": 2 * weights()["fc2.weight"]}
    nca = load(saved(tmp_path, doubled), SNAIL)
    assert (departures(nca), nca.subject.origins["step_size"]) == ({"step_size": 0.5}, "ambiguous")


@pytest.mark.parametrize(
    ("beside", "card", "message"),
    [
        ({}, "fire_rate = 1.0", "given fire_rate = 1, but grows well only with step_size = 0.5"),
        ({}, STATED + "fire_rate = 1.0", "given fire_rate = 1, but grows well only with step_size = 0.5"),
        ({"config": {"fire_rate": 1.0}}, None, "given fire_rate = 1, but grows well only with fire_rate = 0.5"),
    ],
)
def test_no_guess_rescues_a_model_that_fails_at_the_pace_it_is_given(tmp_path, beside, card, message):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, weights() | beside, card), SNAIL)


def test_with_its_whole_pace_stated_such_a_model_fails(tmp_path, short_search):
    assert not load(saved(tmp_path, weights(), STATED + "fire_rate = 1.0\nstep_size = 1"), SNAIL).run().survived


def test_a_schedulers_step_size_is_not_the_rules(tmp_path):
    nca = load(saved(tmp_path, {"model": weights(), "scheduler": {"step_size": 1, "gamma": 0.1}}), SNAIL)
    assert nca.subject.origins["step_size"] == "assumed"


def test_a_model_that_leans_on_its_walls_gets_the_image_as_its_canvas(tmp_path):
    """Every channel of a living cell moves toward 1, so it spreads until a wall stops it."""
    white = {"a.weight": -torch.eye(48)[::3], "a.bias": torch.ones(16), "b.weight": 0.5 * torch.eye(16)}
    Image.new("RGB", (20, 24), "white").save(tmp_path / "white.png")
    nca = load(saved(tmp_path, white, STATED + 'background = "opaque"'), tmp_path / "white.png")
    assert (nca.subject.card["canvas"], nca.subject.origins["canvas"]) == ([24, 20], "inferred")
    assert nca.run().survived


def test_a_stated_key_is_never_overridden(tmp_path, short_search):
    nca = load(saved(tmp_path, weights(blocks=True), "threshold = 0.05\nsteps = 99"), SNAIL)
    assert departures(nca) == {"order": "blocks", "steps": 99}
    assert {"threshold", "steps"}.isdisjoint(nca.subject.origins)
    mirrored = load(saved(tmp_path, weights(scales=(1, -1, 1)), STATED), SNAIL)
    assert mirrored.subject.card["filters"] == USUAL["filters"]
    assert not mirrored.run().survived


def test_if_nothing_grows_there_is_a_picture_and_no_verdict(tmp_path, short_search):
    with pytest.raises(InputError, match=r"(?s)pt: Run its own code with --module.*never saved.*no verdict") as error:
        load(saved(tmp_path, untrained()), SNAIL)
    assert "not the target" not in str(error.value)
    assert Image.open(Path(re.search(r"closest.*: (.*\.png)", str(error.value))[1])).size == (640, 320)


def test_a_bad_model_that_states_its_convention_fails_growth(tmp_path, short_search):
    nca = load(saved(tmp_path, untrained(), STATED), SNAIL, profile="quick")
    assert departures(nca) == {}
    assert "may be misread" in nca.runner.claims()[0].note
    with pytest.raises(Falsified):
        nca.check(strategies.conditions(nca))


def test_with_no_target_its_own_pattern_is_the_reference(tmp_path):
    nca = load(saved(tmp_path, weights(blocks=True)))
    assert departures(nca) == {"order": "blocks"}
    assert all("its own pattern" in claim.note for claim in nca.runner.claims())
    own, true = (one.runner.trial(Case(one.condition(canvas=64), 0)).episode.truth.target for one in (nca, load()))
    assert ((own - true) ** 2).sum() / (true**2).sum() < 0.03
    assert nca.run().survived
    assert not nca.run(steps=24).survived


@pytest.mark.parametrize(
    ("alpha_bias", "gain", "fate"),
    [(-1, 0, "dies"), (0, 0, "stays a speck"), (0.02, 0, ".*fills the canvas"), (0, 40, "explodes")],
)
def test_a_dead_exploding_or_spreading_blob_is_no_reference(tmp_path, short_search, alpha_bias, gain, fate):
    content = weights() | {"fc2.bias": torch.eye(16)[3] * alpha_bias}
    content["fc2.weight"] = content["fc2.weight"] * gain
    with pytest.raises(InputError, match=f"there is no target. It ({fate})"):
        load(saved(tmp_path, content, STATED))


def test_an_own_score_and_seed_take_part_in_inference(tmp_path):
    def any_turn(state, target):
        return (
            min(
                ((np.roll(np.rot90(state, k, (1, 2)), roll, (1, 2)) - target) ** 2).sum()
                for k, roll in enumerate([(0, 0), (1, 0), (1, 1), (0, 1)])
            )
            / (target**2).sum()
        )

    def seed(channels):
        return (np.arange(channels) >= 3).reshape(-1, 1, 1)

    turned = saved(tmp_path, weights(scales=(1, -1, -1)), STATED)
    nca = load(turned, SNAIL, Custom(score=any_turn, seed=seed))
    assert departures(nca) == {}
    assert not nca.runner.claims()[0].note
    assert nca.run().survived


def test_an_own_shock_gets_a_boundary():
    fade = OwnAxis("fade", 0.0, (0.0, 1.0), shock=lambda state, level, generator: state * (level < 0.5))
    found = load(custom=Custom(axes=[fade])).boundary("fade-above")
    assert found.holds_at < 0.5 <= found.fails_at


WILD = [
    "chen-lizard", "google-planarian", "lettera-lizard-growing", "lettera-lizard-persist",
    "lettera-lizard-regenerating", "matthewso-goose", "monash-cat-persist",
]  # fmt: skip


def wild(zoo, name):
    facts = json.loads((zoo / "wild" / name / "facts.json").read_text())
    return zoo / "wild" / name / facts["file"], facts


@pytest.mark.parametrize("name", WILD)
def test_published_checkpoints_grow_as_for_their_authors(zoo, name):
    path, facts = wild(zoo, name)
    nca = load(path, path.with_name("target.png"))
    assert (nca.subject.card["target_size"], nca.subject.card["target_offset"]) == (None, [0, 0])
    assert nca.subject.card["order"] == facts["convention"]["order"]
    assert np.median([nca.run(steps=200, rng=rng).error for rng in range(8)]) <= 2 * facts["error_at_step_200"]
    assert nca.measure(trials=32).survived >= 31


@pytest.mark.parametrize("name", ["gorold-lizard", "semvdn-salamander", "sethpipho-pickled"])
def test_published_checkpoints_with_no_target(zoo, name):
    assert load(wild(zoo, name)[0]).measure(trials=16).survived == 16


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ncalab-incomplete", "pth: Run its own code with --module.*filters that were never saved"),
        ("shyam-goal-lizard", "such as a goal"),
    ],
)
def test_published_checkpoints_that_weights_alone_do_not_explain(zoo, tmp_path, monkeypatch, name, message):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(InputError, match=message):
        load(wild(zoo, name)[0])


@pytest.mark.parametrize("regime", ["grow", "persist", "regenerate"])
@pytest.mark.parametrize("figure", ["butterfly", "fish", "lizard", "smiley", "web"])
def test_the_distill_models_follow_the_default_rule_and_their_images_are_premultiplied(zoo, figure, regime):
    nca = load(zoo / "distill" / f"{figure}-{regime}.json", zoo / "distill" / f"{figure}.png")
    assert departures(nca) == {"colour": "straight"}

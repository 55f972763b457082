import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from families import settings, texture, texture_rows
from scipy import ndimage

import nca_props
from nca_props import InputError
from nca_props.model.subject import BUNDLED
from nca_props.tasks.texture.score import distance, signature

CORAL = nca_props.load("texture-coral")
RATE, DECAY = 0.125, 0.29


def smoothing(state, step_size=1.0):
    """Explicit diffusion of fixed noise into the colours. It is stable while step_size * (8 * RATE + DECAY) < 2."""
    rgb, source = state[:, :3], state[:, 3:]
    cross = torch.tensor([[0.0, 1, 0], [1, -4, 1], [0, 1, 0]]).expand(3, 1, 3, 3)
    spread = F.conv2d(F.pad(rgb, (1, 1, 1, 1), "circular"), cross, groups=3)
    return torch.cat([rgb + step_size * (RATE * spread + DECAY * (source - rgb)), source], 1)


def diffusing(**card):
    return nca_props.load(smoothing, card={"task": "texture", "canvas": 64, "steps": 100, "channels": 6} | card)


def blurred(rng, sigma):
    noise = ndimage.gaussian_filter(
        np.random.default_rng(rng).normal(size=(3, 128, 128)), (0, sigma, sigma), mode="wrap"
    )
    return signature(torch.tensor(0.5 + 0.15 * noise / noise.std(), dtype=torch.float32))


def test_the_score_tells_another_sample_from_another_texture_and_from_a_blank():
    reference = blurred(0, 1)
    assert distance(blurred(1, 1), reference) < 0.1
    assert distance(blurred(1, 2), reference) > 0.3
    assert distance(signature(torch.full((3, 128, 128), 0.5)), reference) == pytest.approx(1, abs=0.02)


def test_the_bundled_texture_repairs_and_needs_random_firing_to_start():
    assert CORAL.run(erase="0:96,0:48").survived
    assert CORAL.run(fire_rate=1).failure == "blank"
    assert CORAL.run(canvas=32).clipped


def test_the_known_limit_of_explicit_diffusion_is_bracketed():
    found, limit = diffusing(seed_noise=1, steps=400).boundary("step_size-above"), 2 / (8 * RATE + DECAY)
    assert limit - 0.02 < found.holds_at < limit < found.fails_at < limit + 0.02


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ({}, "blank.*seed_noise"),
        ({"seed_noise": 1, "step_size": 1.7}, "outside 0 to 1"),
        ({"seed_noise": 1, "canvas": 12}, "rollouts differ"),
    ],
)
def test_a_reference_that_shows_nothing_is_refused(card, message):
    with pytest.raises(InputError, match=message):
        diffusing(**card)


def test_a_model_that_leaves_its_seed_noise_as_it_is_forms_no_texture():
    with pytest.raises(InputError, match="white noise"):
        nca_props.load(lambda x: x * 1, card={"task": "texture", "seed_noise": 0.5, "channels": 4, "steps": 2})


def test_a_common_rule_is_read_from_its_weights(zoo):
    nca = nca_props.load(zoo / "wild/monash-texture/texture.pth", card={"task": "texture", "canvas": 96})
    assert (nca.subject.card["filters"], nca.subject.card["order"]) == (
        ["identity", "sobel_x", "sobel_y", "laplacian"],
        "interleaved",
    )


def test_weights_that_form_no_texture_are_refused(tmp_path):
    shutil.copy(BUNDLED / "snail-regenerate.safetensors", tmp_path)
    with pytest.raises(InputError, match="no common texture rule"):
        nca_props.load(tmp_path / "snail-regenerate.safetensors", card={"task": "texture"})


@pytest.mark.parametrize("name", ["texture-bubbly", "texture-interlaced"])
def test_published_textures_get_the_verdicts_of_an_independent_score(zoo, name):
    nca, kept = texture(zoo, name), ("fire_rate=1.0", "step_size=0.25 steps=1024", "seed_noise=1")
    for row in (row for row in texture_rows(zoo) if row["model"] == name and row["settings"] in kept):
        assert nca.run(settings(row["settings"])).survived == (float(row["score_1"]) <= 0.2), row

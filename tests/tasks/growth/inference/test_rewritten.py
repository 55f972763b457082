"""The snails, rewritten at random as other authors might have them. Each is read rightly or refused."""

import random

import pytest
import torch
from authors import BANK, SNAIL, saved, weights
from PIL import Image

from nca_props import InputError, load
from nca_props.tasks.growth.inference import question

KNOWN = ["none", "divisor", "step_size", "stored", "target_size", "identity last"]
UNKNOWN = ["other divisor", "other step_size", "gain in the code", "gate", "alpha first"]
NAMES = ("identity", "sobel_x", "sobel_y")


def rewritten(rng, folder, supported):
    """A checkpoint, its target, and the true value of each field."""
    choose = random.Random(rng).choice
    model = choose(["snail-grow", "snail-persist", "snail-regenerate"])
    blocks, arranged = choose([False, True]), choose([(0, 1, 2), (0, 2, 1)])
    signs = choose([1, -1]), choose([1, -1])
    change = choose(KNOWN if supported else UNKNOWN)
    divisor = choose({"divisor": [2, 4, 16], "other divisor": [1.5, 3, 5.5, 6, 11, 12]}.get(change, [1, 8]))
    step_size = choose({"step_size": [0.5, 0.1], "other step_size": [0.25, 3]}.get(change, [1]))
    scales = [1, *(8 * sign / divisor for sign in signs)]
    if change == "identity last":
        arranged, scales = (*arranged[1:], 0), [*scales[1:], 1]
    content = weights(blocks, scales, arranged, model)
    content["fc2.weight"] = content["fc2.weight"] / step_size
    filters = [
        "-" * (scale < 0) + NAMES[kind] + f"/{divisor}" * (kind > 0 and divisor != 1)
        for kind, scale in zip(arranged, scales, strict=True)
    ]
    if change == "stored":
        content["bank"], filters = BANK[list(arranged)] * torch.tensor(scales)[:, None, None], ["stored"]
    elif change == "gain in the code":
        content["fc1.weight"] = content["fc1.weight"] * choose([0.7, 1.15, 1.3])
    elif change == "gate":
        content["gate.weight"] = torch.zeros(16, 48, 1, 1)
    elif change == "alpha first":
        moved = [3, 0, 1, 2, *range(4, 16)]
        first = content["fc1.weight"].view(128, *((3, 16) if blocks else (16, 3)))
        content["fc1.weight"] = (first[..., moved] if blocks else first[:, moved]).reshape(128, 48)
        content["fc2.weight"] = content["fc2.weight"][moved]
    side = choose([32, 60, 118]) if change == "target_size" else 40
    Image.open(SNAIL).resize((side, side), Image.Resampling.LANCZOS).save(folder / "target.png")
    truth = {
        "filters": filters, "order": "blocks" if blocks else "interleaved", "step_size": step_size, "fire_rate": 0.5,
        "target_size": None if side == 40 else 40, "target_offset": [0, 0], "target_turn": "none", "clamp": None,
        "seed": "alpha+hidden", "alive": "both", "activation": "relu", "padding": "zeros", "colour": "premultiplied",
    }  # fmt: skip
    return saved(folder, content), folder / "target.png", truth, change


@pytest.mark.parametrize(("rng", "supported"), [*((n, True) for n in range(1, 5)), *((n, False) for n in range(5, 11))])
def test_no_wrong_value_is_marked_inferred(tmp_path, monkeypatch, rng, supported):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    if not supported:
        monkeypatch.setattr(question, "BUDGET", question.BUDGET // 6)
    path, target, truth, _ = rewritten(rng, tmp_path, supported)
    try:
        nca = load(path, target)
    except InputError:
        assert not supported
        return
    wrong = {key for key, value in truth.items() if nca.subject.card[key] != value}
    assert not [key for key in wrong if nca.subject.origins[key] in ("inferred", "read")]
    assert not (wrong if supported else wrong - {"step_size"})
    assert nca.run().survived

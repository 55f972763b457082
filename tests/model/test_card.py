import re
import shutil
from pathlib import Path

import pytest

from nca_props import InputError
from nca_props.model.card import card_path
from nca_props.model.subject import BUNDLED
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.registry import load_subject

CARD = (BUNDLED / "snail-grow.toml").read_text().replace("snail.png", "cibles/hélice.png")


def subject_with(folder, card):
    (folder / "cibles").mkdir(exist_ok=True)
    shutil.copy(BUNDLED / "snail.png", folder / "cibles" / "hélice.png")
    (folder / "modèle.toml").write_bytes(card if isinstance(card, bytes) else card.encode())
    return load_subject(shutil.copy(BUNDLED / "snail-grow.safetensors", folder / "modèle.safetensors"))


@pytest.mark.parametrize(
    "card",
    [
        CARD.replace("\n", "\r\n"),
        "\ufeff" + CARD,
        re.sub(r"(?m)^(?!target = ).*", lambda line: line[0].upper(), CARD)
        .replace("TRUE", "true")
        .split("[TRAINING]")[0],
        CARD.replace("fire_rate", "Fire-Rate"),
        CARD.replace("cibles/", "cibles\\\\"),
        CARD.replace("steps = 128", 'steps = "128"')
        .replace("format = 1", 'format = "1"')
        .replace("canvas = 64", 'canvas = "64x64"'),
    ],
    ids=["windows", "bom", "capitals", "dashes", "backslash", "quoted"],
)
def test_a_card_as_people_save_it(tmp_path, card):
    ours, bundled, apart = subject_with(tmp_path, card), load_subject("snail-grow"), {"target": 0, "training": 0}
    assert ours.card | apart == bundled.card | apart
    assert ours.hashes["target"] == bundled.hashes["target"]
    assert not ours.notes


@pytest.mark.parametrize(
    ("card", "message"),
    [
        (CARD.encode("utf-16"), "not UTF-8"),
        (CARD.encode("cp1252"), "not UTF-8"),
        (CARD.replace("0.5", "0,5"), r"not valid TOML.*line \d+"),
        ("fire_rate = 50", "not a probability above zero. Did you mean 0.5"),
        ("fire_rte = 0.5", "Did you mean fire_rate"),
        ('filters = ["identity", "sobelx"]', "Did you mean sobel_x"),
        ("steps = 1\nSteps = 2", "steps is given twice"),
        ("format = 2", "Upgrade nca-props"),
        ("threshold = nan", "threshold = nan"),
        ('target = "gone.png"', "gone.png cannot be read as a target: No such file"),
        ("#" * (2 << 20), "over 1 MB"),
    ],
    ids=range(11),
)
def test_a_wrong_card_is_refused_by_cause(tmp_path, card, message):
    with pytest.raises(InputError, match=message):
        subject_with(tmp_path, card)


def test_marks_are_read_back_from_comments(tmp_path):
    card = CARD.replace('padding = "zeros"', 'padding = "zeros"  # Assumed: as usual', 1)
    origins = subject_with(tmp_path, card.replace("steps = 128", "steps = 128  # ready by then")).origins
    assert origins["padding"] == "assumed"
    assert "steps" not in origins


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "cards.md").read_text()
    assert [key for key in GrowthCard.model_fields if not re.search(rf"`\[?{key}\]?`", page)] == ["calling"]


def test_a_name_with_dots_has_its_own_card_or_one_that_only_it_could_own(tmp_path):
    one, two, cut = (tmp_path / name for name in ("lizard-0.002-0.1", "lizard-0.002-0.2", "lizard-0.002-0.toml"))
    shutil.copy(BUNDLED / "snail-grow.safetensors", one)
    assert [card_path(path).name for path in (one, two)] == ["lizard-0.002-0.1.toml", "lizard-0.002-0.2.toml"]
    assert card_path(tmp_path / "lizard-0.1.PT").name == "lizard-0.1.toml"
    cut.write_text("steps = 99")
    shutil.copy(BUNDLED / "snail.png", cut.with_suffix(".png"))
    assert card_path(one) == cut
    shutil.copy(one, two)
    with pytest.raises(InputError, match=r"could be the card of lizard-0\.002-0\.1 or of lizard-0\.002-0\.2"):
        card_path(one)
    (tmp_path / "lizard-0.002-0.1.toml").touch()
    assert card_path(one).name == "lizard-0.002-0.1.toml"

import tomllib

import pytest
from commands import copy_of
from pages import boundary, counterexample, verdict
from PIL import Image

from nca_props.harness import load
from nca_props.harness.pin import pin_claims
from nca_props.records.errors import InputError
from nca_props.records.finding import Setting
from nca_props.records.report import Report

NOISE = boundary(region={"noise": [0, 0.1]}, counterexample=None)


@pytest.fixture
def pin(tmp_path):
    """Pins a report with these parts, after `edit` has changed the card. Gives the card's claims."""

    def pinned(more="", edit=str, module=None, **parts):
        model = copy_of("snail-regenerate", tmp_path, more=more)
        header = load(model).header.model_copy(update={"module": module})
        (tmp_path / "report.json").write_text(
            Report(header=header, **{"boundaries": [NOISE]} | parts).model_dump_json()
        )
        card = model.with_suffix(".toml")
        card.write_text(edit(card.read_text()))
        pin_claims(str(model), tmp_path, tmp_path)
        return tomllib.loads(card.read_text())["claims"]

    return pinned


@pytest.mark.parametrize("module", [None, "module mine:Net"])
def test_a_report_made_under_other_definitions_is_refused(pin, module):
    assert pin(module=module) == {"noise_above": {"noise": [0, 0.1]}}
    with pytest.raises(InputError, match="under another steps"):
        pin(module=module, edit=lambda text: text.replace("steps = 128", "steps = 300"))


def test_so_is_one_of_another_target(pin, tmp_path):
    def mirror(text):
        Image.open(tmp_path / "snail.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "snail.png")
        return text

    with pytest.raises(InputError, match="under another target"):
        pin(edit=mirror)


@pytest.mark.parametrize(
    ("claim", "after"),
    [
        ("noise = [0, 0.3]", {"noise": [0, 0.3]}),
        ("noise = [0, 0.05]", {"noise": [0, 0.1]}),
        ("steps = [128, 200]", {"steps": [128, 200]}),
        ("noise = [0, 0.05]\nprobability = 0.8", {"noise": [0, 0.05], "probability": 0.8}),
    ],
)
def test_a_claim_of_the_same_name_is_widened_or_left(pin, claim, after):
    assert pin(f"\n[claims.Noise-Above]\n{claim}\n") == {"Noise-Above": after}


@pytest.mark.parametrize("status", ["failed", "undecided"])
def test_nothing_is_claimed_over_a_claim_that_is_given_up(pin, status):
    given_up = verdict("shift", status, name="noise", region={"noise": [0, 0.05]})
    held = verdict("shift", name="lasts", region={"steps": [128, 500]})
    assert pin(verdicts=[given_up, held]) == {"lasts": {"steps": [128, 500]}}


@pytest.mark.parametrize(("offset", "claimed"), [("0,-9", False), ("0,-13", True)])
def test_nor_over_a_confirmed_failure(pin, offset, claimed):
    found = counterexample("edge").model_copy(update={"setting": Setting(settings={"seed_offset": offset})})
    held = verdict("shift", name="seed", region={"seed_offset": ["-12,-12", "12,12"]})
    edge = boundary(name="seed_offset-below", region=None, counterexample=found)
    assert ("seed" in pin(verdicts=[held], boundaries=[NOISE, edge])) == claimed

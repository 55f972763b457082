import tomllib

import pytest
from authors import SNAIL, saved, weights
from PIL import Image

from nca_props import Custom, InputError, load
from nca_props.cli.init import init
from nca_props.tasks.growth.inference.growing import Grower


@pytest.fixture
def model(tmp_path):
    return saved(tmp_path, weights(True, (1, 8, -8)))


def test_the_card_reads_back_with_its_marks_and_needs_no_inference(model, monkeypatch):
    inferred = load(model, SNAIL).subject
    init(str(model), SNAIL)
    text = model.with_suffix(".toml").read_text()
    assert 'order = "blocks"  # inferred' in text
    assert 'padding = "zeros"  # assumed' in text
    monkeypatch.setattr(Grower, "growth", None)
    written = load(model).subject
    assert written.card | {"target": None} == inferred.card
    assert written.origins == inferred.origins
    assert written.hashes["target"] == inferred.hashes["target"]


def test_a_card_is_replaced_only_when_asked_and_keeps_what_its_owner_wrote(model):
    card = model.with_suffix(".toml")
    own = '# Mine.\nOrder = "interleaved"  # inferred\nsteps = 100\n\n[claims.calm]\nnoise = [0, 0.01]\n'
    card.write_text(own)
    with pytest.raises(InputError, match="--force"):
        init(str(model), SNAIL)
    assert card.read_text() == own
    init(str(model), SNAIL, force=True)
    fields = tomllib.loads(card.read_text())
    assert (fields["Order"], fields["steps"], fields["claims"]) == ("blocks", 100, {"calm": {"noise": [0, 0.01]}})
    assert card.read_text().startswith("# Mine.")
    assert load(model).run().survived


def test_with_no_target_the_card_still_says_whose_pattern_it_is(model):
    init(str(model))
    assert any("its own pattern" in note for note in load(model).subject.notes)
    # Its signs could not be told then. A target tells them now.
    assert load(model, SNAIL).subject.card["filters"] == ["identity", "sobel_x", "-sobel_y"]


def test_marks_give_way_to_a_module_and_to_another_target(tmp_path):
    model = saved(tmp_path, weights())
    init(str(model), SNAIL)
    through = load(model, custom=Custom("authors:Torus")).subject
    assert (through.card["padding"], through.origins["padding"]) == ("circular", "inferred")
    Image.open(SNAIL).crop((0, 0, 40, 44)).save(tmp_path / "taller.png")
    assert load(model, tmp_path / "taller.png").subject.card["target_offset"] == [2, 0]


def test_a_module_states_what_growth_cannot(tmp_path):
    model = saved(tmp_path, weights())
    init(str(model), SNAIL, "authors:Deaf")
    text = model.with_suffix(".toml").read_text()
    assert 'alive = "after"  # inferred' in text
    assert "authors" not in text
    assert load(model).subject.card["clamp"] == [-10, 10]

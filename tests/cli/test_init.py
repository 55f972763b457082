import shutil
import tomllib
from pathlib import Path

import pytest
from authors import SNAIL, saved, weights
from PIL import Image

from nca_props import Custom, InputError, load
from nca_props.cli.init import init
from nca_props.model.subject import BUNDLED
from nca_props.tasks.growth.inference import question
from nca_props.tasks.growth.inference.search import Search


@pytest.fixture
def model(tmp_path):
    return saved(tmp_path, weights(True, (1, 8, -8)))


def test_the_card_reads_back_with_its_marks_and_needs_no_search(model, monkeypatch):
    inferred = load(model, SNAIL).subject
    init(str(model), SNAIL)
    text = model.with_suffix(".toml").read_text()
    assert 'order = "blocks"  # inferred' in text
    assert 'padding = "zeros"  # assumed' in text
    monkeypatch.setattr(Search, "best", None)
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


def test_a_card_written_for_a_module_is_refused_without_it(tmp_path):
    model = saved(tmp_path, weights())
    card = model.with_suffix(".toml")
    init(str(model), SNAIL, "authors:Plain")
    assert "authors" not in card.read_text()
    assert load(model, custom=Custom("authors:Plain")).run().survived
    earlier = "# The rule is your own code, which a card never names. Give --module each time.\nsteps = 128\n"
    for text in (card.read_text(), earlier):
        card.write_text(text)
        for forgetful in (lambda: load(model, SNAIL), lambda: init(str(model), force=True)):
            with pytest.raises(InputError, match="Give --module"):
                forgetful()


def test_an_edited_line_that_kept_its_mark_is_not_lost(model):
    lines = ['order = "interleaved"  # assumed: ask Ada', "clamp = [-9, 9]  # assumed", "threshold = 0.2  # assumed"]
    model.with_suffix(".toml").write_text("\n".join(lines))
    init(str(model), SNAIL, force=True)
    text = model.with_suffix(".toml").read_text()
    assert all(line in text for line in lines)
    assert [tomllib.loads(text).get(key) for key in ("order", "clamp", "threshold")] == ["blocks", None, 0.2]


def test_a_card_inferred_for_other_weights_is_noticed_but_a_worse_model_fails(model, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    init(str(model), SNAIL)
    monkeypatch.setattr(question, "BUDGET", question.BUDGET // 10)
    for content, change in [(weights(), "order = interleaved"), (weights(True, (1, -8, -8)), "-sobel_x, -sobel_y")]:
        with pytest.raises(InputError, match=f"do not fit these weights.*{change}.*init --force"):
            load(saved(tmp_path, content))
    worse = weights(True, (1, 8, -8))
    assert not load(saved(tmp_path, worse | {"fc2.weight": worse["fc2.weight"].roll(1, 1)})).run().survived


def test_a_number_that_was_read_from_other_weights_is_noticed(tmp_path):
    with pytest.raises(InputError, match=r"which give fire_rate = 0\.6"):
        load(saved(tmp_path, weights() | {"fire_rate": 0.6}, "fire_rate = 0.5  # read"), SNAIL)


@pytest.mark.parametrize("name", ["maze-learned", "maze-bfs"])
def test_another_task_keeps_its_card(tmp_path, name):
    model = Path(shutil.copy(BUNDLED / f"{name}.safetensors", tmp_path))
    shutil.copy(BUNDLED / f"{name}.toml", tmp_path)
    init(str(model), force=True)
    assert load(model).subject.card == load(name).subject.card


def test_a_published_texture_is_recognised(zoo, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(question, "BUDGET", question.BUDGET // 10)
    model = shutil.copy(zoo / "wild" / "monash-texture" / "texture.pth", tmp_path)
    with pytest.raises(InputError, match=r"seems to be a texture model.*nca-props init"):
        load(model)
    init(model)
    subject = load(model).subject
    assert (subject.card["task"], subject.card["order"]) == ("texture", "interleaved")
    assert subject.card["filters"] == ["identity", "sobel_x", "sobel_y", "laplacian"]
    assert subject.origins["order"] == "inferred"

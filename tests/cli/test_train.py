"""`train` and `harden` as a user types them."""

import shutil
import sys

import pytest
from PIL import Image

from nca_props.cli import main
from nca_props.model.subject import BUNDLED


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.new("RGBA", (4, 4), "red").save("dot.png")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["nca-props", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_train_shows_progress_and_notes_its_command(command, tmp_path):
    code, text = command(line := "train dot.png --regime grow --updates 2")
    assert code == 0
    assert "update 2 of 2  loss " in text
    assert (tmp_path / "dot-grow.toml").read_text().startswith(f"# nca-props {line}\n")
    assert command("run dot-grow-000001.safetensors --trials 1")[0] == 0
    code, text = command(line)
    assert code == 2
    assert "dot-grow.safetensors exists" in text


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("train dot.png --regime grow --updates 80 --learning-rate 1", 3, "Try a lower --learning-rate"),
        ("train missing.png", 2, "missing.png cannot be read"),
        ("train dot.png --out model.pt", 2, "does not end in .safetensors"),
        ("train dot.png --out dot.png/model.safetensors", 2, "cannot be written"),
        ("train dot.png --device tpu", 2, "tpu is not known"),
        ("train dot.png --size 0", 2, "--size"),
        ("harden snail-regenerate --hold-out slices", 2, "Did you mean slice?"),
        ("train dot.png --size 8x8", 2, "not a whole number"),
        ("train dot.png --steps 64", 2, "--steps does not apply to an image"),
        ("train maze --regime grow", 2, "--regime does not apply to mazes"),
        ("train maze --device cuda", 2, "--device does not apply to mazes"),
        ("train maze --generator rooms --wall-density 0.3", 2, "--wall-density does not apply"),
        ("train maze --size 2", 2, "size"),
        ("harden snail-regenerate --no-evolve", 2, "--no-evolve does not apply to a growth model"),
        ("harden maze-learned --no-evolve --uniform", 2, "--uniform does not apply"),
        ("harden maze-learned --target dot.png", 2, "has no target"),
        ("harden maze-learned --hold-out damage", 2, "neither an axis nor a geometry"),
    ],
)
def test_what_goes_wrong_ends_in_one_message(command, line, code, message):
    result = command(line)
    assert result[0] == code
    assert message in result[1]


def test_harden_writes_a_new_checkpoint_and_compares_the_claims(command, tmp_path):
    shutil.copy(BUNDLED / "snail-regenerate.safetensors", "old.safetensors")
    shutil.copy(BUNDLED / "snail.png", ".")
    card = (BUNDLED / "snail-regenerate.toml").read_text() + "[claims.short]\nsteps = 100\n"
    (tmp_path / "old.toml").write_text(card)
    code, text = command("harden old.safetensors --uniform --updates 1 --learning-rate 1e-6 --profile quick")
    assert code == 0
    assert "Claims: 0 gained, 0 lost, of 3" in text
    assert (tmp_path / "old.safetensors").read_bytes() == (BUNDLED / "snail-regenerate.safetensors").read_bytes()
    assert (tmp_path / "old.toml").read_text() == card
    assert "[claims.short]" in (tmp_path / "old-hardened.toml").read_text()

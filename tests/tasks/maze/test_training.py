import sys
import tomllib

import pytest
from labyrinths import length_of, saved

import nca_props
from nca_props.cli import main
from nca_props.hardening.rounds import Method, harden
from nca_props.records.errors import InputError
from nca_props.tasks.maze.bfs import bfs_weights
from nca_props.tasks.maze.training import MazeTrainee, train_maze
from nca_props.tasks.maze.tuning import SHIFTED
from nca_props.tasks.training import Run


def command(monkeypatch, line):
    monkeypatch.setattr(sys, "argv", ["nca-props", *line.split()])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def quietly(done, loss):
    pass


@pytest.fixture
def search(tmp_path):
    """Breadth-first search with steps for 7 moves, and a card that says what it was trained on."""
    training = '[training]\npath_length = [1, 3]\ngenerator = ["random", "caves"]\nsize = [5, 8]\n'
    return nca_props.load(saved(tmp_path, f"clamp = [0, 1]\nsize = 6\nsteps = 16\n{training}", bfs_weights()))


@pytest.fixture
def lessons(monkeypatch):
    """Each batch's path lengths and steps."""
    batches, logits = [], MazeTrainee._logits

    def spy(self, mazes, steps):
        batches.append(([length_of(maze) for maze in mazes], steps))
        return logits(self, mazes, steps)

    monkeypatch.setattr(MazeTrainee, "_logits", spy)
    return batches


def test_train_then_harden_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert command(monkeypatch, "train maze --size 4 --steps 12 --channels 16 --updates 400 --learning-rate 0.005") == 0
    assert nca_props.load("maze.safetensors").measure(trials=100).survived > 70

    assert command(monkeypatch, "harden --updates 20 maze.safetensors --profile quick") == 0
    assert "Claims: " in capsys.readouterr().out
    card = tomllib.loads((tmp_path / "maze-hardened.toml").read_text())
    assert (card["task"], card["size"], card["steps"]) == ("maze", "4x4", 12)
    assert nca_props.load("maze-hardened.safetensors").measure(trials=100).survived > 70
    assert command(monkeypatch, "harden maze.safetensors") == 2


def test_it_learns_near_the_known_boundary_and_the_card_covers_that(search, tmp_path, lessons):
    run, told = Run(tmp_path / "new.safetensors", 8, learning_rate=1e-9), []
    assert harden(search, None, run, Method(rounds=1), quietly, told.append) == {"path_length", "steps"}
    assert told == ["round 1: fails at longer paths 8"]
    shifted = [moves for lengths, _ in lessons for moves in lengths[:SHIFTED]]
    assert 5 <= min(shifted) < 8 < max(shifted) <= 12
    assert all(max(lengths[:SHIFTED]) < steps <= 16 for lengths, steps in lessons)

    axes = nca_props.load(run.out).space.axes
    assert axes["path_length"].trained == (1, max(max(lengths) for lengths, _ in lessons))
    assert (axes["generator"].trained, axes["size"].trained) == (("random", "caves"), ((5, 5), (8, 8)))


@pytest.mark.parametrize("method", [Method(shifts=False), Method(hold_out=["path-length"])])
def test_the_control_draws_only_training_mazes(search, tmp_path, lessons, method):
    run, told = Run(tmp_path / "new.safetensors", 8), []
    assert harden(search, None, run, method, quietly, told.append) == {"steps"}
    assert not told
    assert min(moves for lengths, _ in lessons for moves in lengths[:SHIFTED]) == 1


@pytest.mark.parametrize("hardening", [False, True])
def test_an_interrupted_run_resumes_to_the_same_files(search, tmp_path, monkeypatch, hardening):
    monkeypatch.setattr("nca_props.tasks.training.SECONDS_BETWEEN_SAVES", 0)

    def interrupt(done, loss):
        if done == 4:
            raise KeyboardInterrupt

    def files(name, watch=quietly):
        run = Run(tmp_path / f"{name}.safetensors", 6, learning_rate=1e-9 if hardening else 1e-3)
        if hardening:
            harden(search, None, run, Method(rounds=2), watch)
        else:
            train_maze(run, {"size": 4, "steps": 12}, 4, watch)
        return run.out.read_bytes(), run.out.with_suffix(".toml").read_text()

    with pytest.raises(KeyboardInterrupt):
        files("resumed", interrupt)
    assert files("resumed") == files("straight")


def test_only_synchronous_path_masks_are_hardened(tmp_path):
    nca = nca_props.load(saved(tmp_path, "fire_rate = 0.5", bfs_weights()))
    with pytest.raises(InputError, match="not a synchronous path-mask rule"):
        harden(nca, None, Run(tmp_path / "new.safetensors", 1), Method(), quietly)

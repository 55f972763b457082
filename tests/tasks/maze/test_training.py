import sys
import tomllib

import numpy as np
import pytest
from labyrinths import cells_of, length_of, saved, shortest_paths

import nca_props
from nca_props.cli import main
from nca_props.records.errors import InputError
from nca_props.tasks.maze import training
from nca_props.tasks.maze.evolution import Population, evolve
from nca_props.tasks.maze.generators import Distribution
from nca_props.tasks.registry import load_subject
from nca_props.tasks.training import Run

TINY = {"size": 4, "steps": 12}


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["nca-props", *map(str, words)])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def test_train_then_harden_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--size 4 --steps 12 --channels 16 --updates 400 --learning-rate 0.005"
    assert command(monkeypatch, "train", "maze", *options.split()) == 0
    assert nca_props.load("maze.safetensors").measure(trials=100).survived > 70

    assert command(monkeypatch, "harden", "--updates", 20, "maze.safetensors") == 0
    card = tomllib.loads((tmp_path / "maze-hardened.toml").read_text())
    assert (card["task"], card["size"], card["steps"]) == ("maze", "4x4", 12)
    assert "wall_density" not in card["training"]
    assert nca_props.load("maze-hardened.safetensors").measure(trials=100).survived > 70
    assert command(monkeypatch, "harden", "maze.safetensors") == 2


def test_an_interrupted_evolving_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("nca_props.tasks.training.SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(training, "EASY_LOSS", 9)

    def interrupt(done, loss):
        if done == 13:
            raise KeyboardInterrupt

    def weights(name, evolving=True, watch=lambda done, loss: None):
        training.train_new(run := Run(tmp_path / f"{name}.safetensors", 25), TINY, 4, evolving, watch)
        return run.out.read_bytes()

    with pytest.raises(KeyboardInterrupt):
        weights("resumed", watch=interrupt)
    assert weights("resumed") == weights("straight") != weights("plain", evolving=False)


def test_evolution_keeps_the_hardest_mazes_and_labels_them_exactly():
    generator = np.random.default_rng(0)
    population = Population.of([Distribution("random", (6, 6), 0.5).draw(generator) for _ in range(80)])
    before = population.lengths.copy()
    for _ in range(6):
        evolve(population, lambda mazes, chosen: mazes.lengths[chosen], generator)
    assert (np.sort(population.lengths) >= np.sort(before)).all()
    assert population.lengths.mean() > 2 * before.mean()
    everyone = np.arange(80)
    for maze, paths, loss in zip(
        population.mazes(everyone), population.paths(everyone), population.losses, strict=True
    ):
        assert length_of(maze) == loss
        assert cells_of(paths) == set().union(*shortest_paths(maze))


def test_only_synchronous_path_masks_are_hardened(tmp_path):
    subject = load_subject(saved(tmp_path, 'convention = "distance-field"'))
    with pytest.raises(InputError, match="not a synchronous path-mask rule"):
        training.train_on(Run(tmp_path / "new.safetensors", 1), subject, True, print)

"""Pictures of a maze and its paths. Shape tells the parts apart as well as colour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nca_props.model.arrays import Floats, Mask
from nca_props.records.finding import Film, Still
from nca_props.tasks import pictures
from nca_props.tasks.maze.judging import Judge
from nca_props.tasks.maze.trial import Trial

FRAMES = 32
WALL, WHITE = (0.2, 0.2, 0.22), (1.0, 1.0, 1.0)
ON_PATH, OFF_PATH, MISSED = (0.45, 0.72, 0.95), (0.9, 0.35, 0.0), (0.0, 0.35, 0.65)
GLYPHS = {
    "S": "......./..###../..#..../..###../....#../..###../.......",
    "G": "......./.####../.#...../.#.###./.#...#./.#####./.......",
    "cross": "#.....#/.#...#./..#.#../...#.../..#.#../.#...#./#.....#",
    "dot": "......./......./..###../..###../..###../......./.......",
}
SMALL_GLYPHS = {"S": "###/#.#/###", "G": ".#./###/.#.", "cross": "#.#/.#./#.#", "dot": ".../.#./..."}


def drawn(judge: Judge, marked: Mask) -> Image.Image:
    """Marked cells are filled, and crossed where no shortest path runs. Its unmarked cells have a dot."""
    maze, paths = judge.maze, judge.solution.paths
    glyphs = GLYPHS if 7 * max(marked.shape) <= pictures.LARGEST_SIDE else SMALL_GLYPHS
    zoom = len(glyphs["dot"].split("/"))
    rgb: Floats = np.ones((zoom * marked.shape[0], zoom * marked.shape[1], 3))

    def paint(cells: Mask, colour: tuple[float, ...], glyph: str = "") -> None:
        shape = (
            [[pixel == "#" for pixel in row] for row in glyphs[glyph].split("/")] if glyph else np.ones((zoom, zoom))
        )
        rgb[np.kron(cells, shape) > 0] = colour

    paint(maze.walls, WALL)
    paint(marked & paths, ON_PATH)
    paint(marked & ~paths & ~maze.walls, OFF_PATH)
    between = ~maze.plane("start") & ~maze.plane("goal")
    paint(marked & ~paths & between, WHITE, "cross")
    paint(paths & ~marked & between, MISSED, "dot")
    paint(maze.plane("start"), (0, 0, 0), "S")
    paint(maze.plane("goal"), (0, 0, 0), "G")
    return pictures.image(rgb)


def true_path(judge: Judge) -> Image.Image:
    return drawn(judge, judge.solution.paths)


def predicted_path(trial: Trial) -> Image.Image:
    return drawn(trial.judge, trial.judge.marked(trial.answer))


class Camera:
    """Watches a trial, and keeps about FRAMES frames of it."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._stride = trial, -(-trial.steps // FRAMES)
        self._answers: dict[int, NDArray[Any]] = {}
        trial.watcher = self._watch

    def _watch(self, step: int, answer: NDArray[Any]) -> None:
        if step == 1 or (self._trial.steps - step) % self._stride == 0:
            self._answers[step] = answer

    def film(self, more: dict[str, Image.Image]) -> Film:
        judge = self._trial.judge
        truth = "true path" if judge.solution.length else "no true path"
        stills = {
            truth: true_path(judge),
            "predicted, crosses are stray": predicted_path(self._trial),
        } | more
        return Film(
            animation=pictures.animation([drawn(judge, judge.marked(answer)) for answer in self._answers.values()]),
            stills=[Still(label=label, picture=pictures.picture(frame)) for label, frame in stills.items()],
            steps=list(self._answers),
            errors=[judge.error(answer) for answer in self._answers.values()],
        )

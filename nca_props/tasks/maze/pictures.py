"""Pictures of a maze and its paths. Shape tells the parts apart as well as colour."""

import numpy as np
from PIL import Image

from nca_props.model.arrays import Floats, Mask
from nca_props.runner import pictures
from nca_props.tasks.maze.answers import Marker

WALL, WHITE = (0.2, 0.2, 0.22), (1.0, 1.0, 1.0)
ON_PATH, OFF_PATH, MISSED = (0.45, 0.72, 0.95), (0.9, 0.35, 0.0), (0.0, 0.35, 0.65)
GLYPHS = {
    "S": "......./..###../..#..../..###../....#../..###../.......",
    "G": "......./.####../.#...../.#.###./.#...#./.#####./.......",
    "cross": "#.....#/.#...#./..#.#../...#.../..#.#../.#...#./#.....#",
    "dot": "......./......./..###../..###../..###../......./.......",
}
SMALL_GLYPHS = {"S": "###/#.#/###", "G": ".#./###/.#.", "cross": "#.#/.#./#.#", "dot": ".../.#./..."}


def drawn(marker: Marker, marked: Mask) -> Image.Image:
    """Marked cells are filled, and crossed where no shortest path runs. Its unmarked cells have a dot."""
    maze, paths = marker.maze, marker.solution.paths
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

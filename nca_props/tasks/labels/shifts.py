"""What can be done to a sample before the model sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from nca_props.model.arrays import Floats, Ints
from nca_props.records.axis import Axis, Ray, ladder
from nca_props.records.domain import Choice, Flag, Number
from nca_props.runner.axes import AxisMaker
from nca_props.runner.card import OFFSET, SIGMA

DIRECTIONS = {"right": (0, 1), "left": (0, -1), "down": (1, 0), "up": (-1, 0)}


@dataclass(frozen=True, eq=False)
class Sample:
    number: int
    image: Floats
    """[C, H, W]"""
    label: Ints
    """One class, or [H, W]."""


def sample_axes(maker: AxisMaker, count: int, grid: tuple[int, ...], one_canvas: str) -> list[Axis]:
    """`one_canvas` is the reason, if the model runs on no other."""

    def ray(name: str, dy: int, dx: int) -> Ray:
        levels = ladder(0, max(grid[0 if dy else 1] // 4, 1), integer=True)
        side: Any = "above" if dy + dx > 0 else "below"
        return Ray(
            "shift", f"image moved {name}", levels, lambda by: {"shift": (dy * by, dx * by)}, side, name, main=False
        )

    rays = tuple(ray(name, *step) for name, step in DIRECTIONS.items())
    scale = maker.number("scale", "scale", Number(0.1, 8), 1.0, 0.5, 2.0, titles=("smaller image", "larger image"))
    turns = "turned anticlockwise", "turned clockwise"
    rotation = maker.number("rotation", "rotation", Number(-360, 360), 0.0, -79, 79, titles=turns)
    noise = maker.number("input_noise", "input noise", SIGMA, 0.0, 0, 0.395)
    moved = "How far the image is moved. Only samples that stay on the canvas are drawn."
    return [
        Axis("shift", "shift", OFFSET, (0, 0), maker.trained.get("shift"), rays, meaning=moved, unit="cells"),
        replace(scale, meaning="What the image and the canvas are enlarged by.", fixed_because=one_canvas),
        replace(rotation, meaning="How far the image is turned about its middle, clockwise.", unit="degrees"),
        replace(noise, meaning="Gaussian noise, added once to every cell of the image.", unit="sigma"),
        Axis("new_image", "a new image in mid-run", Flag(), False, maker.trained.get("new_image")),
        Axis("sample", "sample", Number(0, count - 1, integer=True), None, labelled=False),
        Axis("samples", "samples", Choice(("right", "all")), "right", labelled=False),
    ]


def posed(sample: Sample, settings: Mapping[str, Any]) -> Sample:
    """Scaled, turned and then shifted. A mask of labels goes with its image."""

    def moved(planes: Any, order: int) -> Any:
        if (scale := settings["scale"]) != 1:
            zoom = (1, *(max(round(scale * side), 1) / side for side in planes.shape[1:]))
            planes = ndimage.zoom(planes, zoom, order=order, mode="nearest", grid_mode=True)
        if degrees := settings["rotation"]:
            planes = ndimage.rotate(planes, -degrees, (2, 1), reshape=False, order=order, mode="grid-constant")
        return ndimage.shift(planes, (0, *settings["shift"]), order=0) if any(settings["shift"]) else planes

    return Sample(
        sample.number, moved(sample.image, 1), moved(sample.label[None], 0)[0] if sample.label.ndim else sample.label
    )


def with_noise(image: Floats, sigma: float, generator: np.random.Generator) -> Floats:
    return image + np.float32(sigma) * generator.standard_normal(image.shape, np.float32)

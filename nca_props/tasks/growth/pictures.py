"""A growth state as a picture."""

from PIL import Image

from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA
from nca_props.runner import pictures


def on_white(rgba: Floats, colour: str) -> Image.Image:
    alpha = rgba[..., ALPHA:].clip(0, 1)
    return pictures.image(1 - alpha + rgba[..., :ALPHA] * (alpha if colour == "straight" else 1))

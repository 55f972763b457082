"""The target, as the user has it and as a trial sees it."""

from pathlib import Path

import numpy as np
from PIL import Image

from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA
from nca_props.records.errors import InputError
from nca_props.tasks.growth.card import LARGEST_SIDE

MARGIN = 16


def read_target(path: Path) -> Floats:
    """Straight RGBA [h, w, 4] in 0..1."""
    try:
        with Image.open(path) as image:
            if max(image.size) > LARGEST_SIDE:
                raise InputError(f"{path} is over the limit of 2,048 pixels a side for a target.")
            return np.asarray(image.convert("RGBA"), np.float32) / 255
    except OSError as error:
        raise InputError(f"{path} cannot be read as a target image: {error.strerror or error}.") from None


def premultiplied(rgba: Floats) -> Floats:
    return np.concatenate([rgba[..., :ALPHA] * rgba[..., ALPHA:], rgba[..., ALPHA:]], -1)


def default_canvas(target: Floats) -> tuple[int, int]:
    """The target plus a margin, or the image itself if it already has one."""
    height, width = target.shape[:2]
    alpha = target[..., ALPHA]
    if np.count_nonzero(alpha[MARGIN:-MARGIN, MARGIN:-MARGIN]) == np.count_nonzero(alpha):
        return height, width
    return min(height + 2 * MARGIN, LARGEST_SIDE), min(width + 2 * MARGIN, LARGEST_SIDE)

"""The target, as the user has it and as a trial sees it."""

import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from nca_props.model.arrays import Floats, Ints
from nca_props.model.rule import ALPHA
from nca_props.records.errors import InputError
from nca_props.runner.card import LARGEST_SIDE
from nca_props.tasks.growth.card import TURN_NAMES, GrowthCard, Size

MARGIN = 16
IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
BACKGROUND_TOLERANCE = 0.08
"""How far from the border's colour a pixel may be and still be background. JPEG leaves ripples."""
TURNS: list[Ints] = [np.diag(signs)[::order] for order in (1, -1) for signs in product((1, -1), repeat=2)]
"""The symmetries of a square, as matrices on (row, column), in the order of TURN_NAMES."""


def read_target(given: Any) -> Floats:
    """Straight RGBA [h, w, 4] in 0..1, from a path, an array, a tensor or a Pillow image."""
    path = given if isinstance(given, Path) else "The target"
    try:
        if isinstance(given, Image.Image):
            rgba = _from_image(given)
        elif not isinstance(given, Path):
            rgba = _from_array(np.asarray(given.detach().cpu().float() if hasattr(given, "detach") else given))
        elif given.suffix.lower() == ".npy":
            rgba = _from_array(np.load(given, "r"))
        else:
            with warnings.catch_warnings(action="ignore"), Image.open(given, formats=IMAGE_FORMATS) as opened:
                rgba = _from_image(opened)
        if not rgba[..., ALPHA].any():
            raise InputError("is transparent all over, so there is nothing to grow.")
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} is over the limit of 2,048 pixels a side for a target.") from None
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole PNG, JPEG, WebP or .npy file"
        raise InputError(f"{path} cannot be read as a target: {cause}.") from None
    return rgba


def as_trained(image: Floats, card: GrowthCard) -> Floats:
    """The image as the card says that training saw it."""
    rgba = resized(without_background(turned(image, card.target_turn), card.background), card.target_size)
    if not rgba[..., ALPHA].any():
        raise InputError("Nothing is left of the target under the card's background and target_size.")
    return coloured(rgba, card.colour)


def coloured(rgba: Floats, colour: str) -> Floats:
    # No rule can colour a dead cell, whatever an image editor left there.
    return premultiplied(rgba) if colour == "premultiplied" else rgba * (rgba[..., ALPHA:] > 0)


def premultiplied(rgba: Floats) -> Floats:
    return np.concatenate([rgba[..., :ALPHA] * rgba[..., ALPHA:], rgba[..., ALPHA:]], -1)


def looks_premultiplied(rgba: Floats) -> bool:
    """Whether no pixel's colour exceeds its alpha, which along a soft edge is no accident."""
    return bool((rgba[..., :ALPHA] <= rgba[..., ALPHA:] + 1 / 255).all())


def turned(rgba: Floats, name: str) -> Floats:
    turn = TURNS[TURN_NAMES.index(name)]
    return np.flip(rgba if turn[0, 0] else rgba.swapaxes(0, 1), tuple(np.flatnonzero(turn.sum(1) < 0))).copy()


def scaled_shape(shape: tuple[int, ...], size: Size) -> tuple[int, int]:
    if isinstance(size, tuple):
        return size
    scale = size / max(shape[:2]) if size else 1
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def resized(rgba: Floats, size: Size) -> Floats:
    """As Pillow's thumbnail does it."""
    if (shape := scaled_shape(rgba.shape, size)) == rgba.shape[:2]:
        return rgba
    image = Image.fromarray((rgba * 255).round().astype(np.uint8))
    return np.asarray(image.resize(shape[::-1], Image.Resampling.LANCZOS), np.float32) / 255


def without_background(rgba: Floats, where: str) -> Floats:
    """Make the border's colour transparent: `outside` the figure, or `everywhere`."""
    if where == "opaque" or rgba[..., ALPHA].min() < 1:
        return rgba
    from scipy import ndimage

    rgb = rgba[..., :ALPHA]
    colour = np.median(np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]]), 0)
    distance = abs(rgb - colour).max(2)
    empty = distance <= BACKGROUND_TOLERANCE
    if where == "outside":
        empty = ~ndimage.binary_fill_holes(~empty)
    # A pixel on the outline is a blend of the background and its most distinct neighbour.
    outline = ndimage.binary_dilation(empty) & ~empty
    share = distance / np.maximum(ndimage.maximum_filter(distance, 3), 1e-6)
    alpha = np.where(outline, share, ~empty)[..., None]
    unblended = (colour + (rgb - colour) / np.maximum(alpha, 1e-6)).clip(0, 1)
    return np.concatenate([unblended * (alpha > 0), alpha], -1).astype(np.float32)


def default_canvas(target: Floats) -> tuple[int, int]:
    """The target plus a margin, or the image itself if it already has one."""
    height, width = target.shape[:2]
    alpha = target[..., ALPHA]
    if np.count_nonzero(alpha[MARGIN:-MARGIN, MARGIN:-MARGIN]) == np.count_nonzero(alpha):
        return height, width
    return min(height + 2 * MARGIN, LARGEST_SIDE), min(width + 2 * MARGIN, LARGEST_SIDE)


def _from_image(opened: Image.Image) -> Floats:
    _refuse_oversized(opened.size)
    # A camera's JPEG may hold a preview as a second frame.
    if getattr(opened, "is_animated", False) and opened.format != "MPO":
        raise InputError("is animated, and a target is one picture. Save the frame that it was trained on as a PNG.")
    image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey instead of scaling it.
        grey = np.asarray(image)
        alpha = grey != image.info.get("transparency", -1)
        return np.stack([grey / 65535] * 3 + [alpha], -1).astype(np.float32)
    return np.asarray(image.convert("RGBA"), np.float32) / 255


def _from_array(array: Floats) -> Floats:
    """Grey, RGB or RGBA, with the channels last or first, in 0..1 or over an integer type's range."""
    shape = array.shape
    array = array[0] if array.ndim == 4 and len(array) == 1 else array[..., None] if array.ndim == 2 else array
    if array.ndim == 3 and array.shape[2] not in (1, 3, 4):
        array = np.moveaxis(array, 0, 2)
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"holds {array.dtype} {list(shape)}, which is not one grey, RGB or RGBA image.")
    _refuse_oversized(array.shape[:2])
    top = 65535 if array.dtype == np.uint16 else 255 if array.max() > 2 else 1
    values = np.array(array, np.float32) / top
    if not (values.min() >= -0.01 and values.max() <= 1.01):
        raise InputError(f"has values from {array.min():g} to {array.max():g}. Scale them to 0..1.")
    rgba = np.ones((*values.shape[:2], 4), np.float32)
    rgba[..., : max(values.shape[2], 3)] = values.clip(0, 1)
    return rgba


def _refuse_oversized(sides: tuple[int, ...]) -> None:
    if max(sides) > LARGEST_SIDE:
        raise InputError("is over the limit of 2,048 pixels a side for a target.")

"""Frames as self-contained images, one pixel a cell."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

LARGEST_SIDE = 160
FRAME_MILLISECONDS = 90
LAST_FRAME_MILLISECONDS = 1200


def image(given: Any) -> Image.Image:
    """From an array or a tensor [H, W, 3] in 0..1. A canvas too large for a report is scaled down."""
    rgb = np.asarray(given.cpu() if hasattr(given, "cpu") else given, float)
    if rgb.ndim != 3 or rgb.shape[2] != 3:
        raise ValueError(f"the image is {list(rgb.shape)}, and must be [height, width, 3]")
    result = Image.fromarray((np.nan_to_num(rgb).clip(0, 1) * 255).round().astype(np.uint8))
    result.thumbnail((LARGEST_SIDE, LARGEST_SIDE), Image.Resampling.BOX)
    return result


def picture(frame: Image.Image) -> str:
    return _encoded(frame, lossless=True, quality=20)


def animation(frames: Sequence[Image.Image]) -> str:
    """Lossy, to keep a page of them small. The stills beside it are exact."""
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [LAST_FRAME_MILLISECONDS]
    return _encoded(frames[0], save_all=True, append_images=frames[1:], duration=durations, loop=0, quality=75)


def _encoded(frame: Image.Image, **options: object) -> str:
    stream = io.BytesIO()
    frame.save(stream, "WEBP", method=1, **options)
    return "data:image/webp;base64," + base64.b64encode(stream.getvalue()).decode()

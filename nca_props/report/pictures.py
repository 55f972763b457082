"""The pictures that a report holds as data URIs."""

import base64
import io
import re

from PIL import Image

from nca_props.records.errors import InputError

PICTURE = re.compile(r'(?<==")data:image/(?:png|webp);base64,[A-Za-z0-9+/=]+')
"""As the value of an attribute."""

SIDE = 384


def opened(picture: str) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(base64.b64decode(picture.partition(",")[2])), formats=["PNG", "WEBP"])
        image.load()
    except (OSError, ValueError, Image.DecompressionBombError):
        raise InputError("A picture in the report is damaged. Run the check again to make a new report.") from None
    return image


def enlarged(frame: Image.Image) -> Image.Image:
    """By a whole factor and without smoothing, so that every cell stays a square in any viewer."""
    zoom = max(SIDE // max(frame.size), 1)
    return frame.resize((zoom * frame.width, zoom * frame.height), Image.Resampling.NEAREST)

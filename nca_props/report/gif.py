"""A trial's film as a GIF, for slides and issues."""

import base64
import io

from PIL import Image, ImageSequence

from nca_props.records.finding import Film

SIDE = 384


def as_gif(film: Film) -> bytes:
    """Enlarged by a whole factor and not smoothed, so that every cell stays a square."""
    frames, durations = [], []
    with Image.open(io.BytesIO(base64.b64decode(film.animation.partition(",")[2]))) as animation:
        zoom = max(SIDE // max(animation.size), 1)
        size = zoom * animation.width, zoom * animation.height
        for frame in ImageSequence.Iterator(animation):
            frames.append(frame.convert("RGB").quantize().resize(size, Image.Resampling.NEAREST))
            durations.append(frame.info.get("duration", 0))
    stream = io.BytesIO()
    frames[0].save(stream, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return stream.getvalue()

"""A trial's film as a GIF, for slides and issues."""

import io

from PIL import ImageSequence

from nca_props.records.finding import Film
from nca_props.report.pictures import enlarged, opened


def as_gif(film: Film) -> bytes:
    frames, durations = [], []
    for frame in ImageSequence.Iterator(opened(film.animation)):
        frames.append(enlarged(frame.convert("RGB").quantize()))
        durations.append(frame.info.get("duration", 0))
    stream = io.BytesIO()
    frames[0].save(stream, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return stream.getvalue()

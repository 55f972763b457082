"""A small SVG drawing. Shapes carry classes, and figure.css gives them their look."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from markupsafe import Markup, escape

LETTER = 6.0
"""About the width of one letter of ordinary text."""

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Panel:
    width: float
    height: float
    label: str
    """What it shows, for a screen reader and a tooltip."""
    looks: set[str] = field(default_factory=set)
    """The classes in use, so that a legend can leave out the others."""
    _shapes: list[str] = field(default_factory=list)

    @property
    def body(self) -> Markup:
        return Markup("".join(self._shapes))

    def add(self, tag: str, look: str, text: str = "", **attributes: float | str) -> None:
        self.looks.add(look)
        written = "".join(
            f' {key.replace("_", "-")}="{escape(value) if isinstance(value, str) else _short(value)}"'
            for key, value in attributes.items()
        )
        self._shapes.append(f'<{tag} class="{look}"{written}' + (f">{escape(text)}</{tag}>" if text else "/>"))

    def text(self, x: float, y: float, text: str, look: str = "", room: float | None = None) -> None:
        """Text that would not fit `room` loses its middle, as names tend to differ at their ends."""
        if room is not None and len(text) > (most := max(int(room / LETTER), 5)):
            text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
        self.add("text", look, text, x=x, y=y)

    def box(self, left: float, right: float, top: float, height: float, look: str, least: float = 0) -> None:
        width = max(abs(right - left), least)
        self.add("rect", look, x=(left + right - width) / 2, y=top, width=width, height=height)

    def path(self, look: str, *strokes: Iterable[tuple[float, float]]) -> None:
        moves = ("L".join(f"{_short(x)} {_short(y)}" for x, y in stroke) for stroke in strokes)
        if drawn := "".join(f"M{move}" for move in moves if move):
            self.add("path", look, d=drawn)

    def dot(self, x: float, y: float, look: str = "dot", radius: float = 2.4) -> None:
        self.add("circle", look, cx=x, cy=y, r=radius)

    def cross(self, x: float, y: float, arm: float = 2.8) -> None:
        self.path("cross", [(x - arm, y - arm), (x + arm, y + arm)], [(x - arm, y + arm), (x + arm, y - arm)])

    def picture(self, x: float, y: float, side: float, picture: str) -> None:
        self.box(x, x + side, y, side, "mount")
        self.add("image", "cells", x=x, y=y, width=side, height=side, href=picture, image_rendering="optimizeSpeed")
        self.box(x, x + side, y, side, "frame")


def well_formed(svg: str) -> str:
    """A file's name can hold characters that XML cannot."""
    return _NOT_IN_XML.sub("\ufffd", svg)


def _short(value: float) -> str:
    return f"{round(value, 1):g}"

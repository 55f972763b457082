"""A figure, and saving one as SVG or PNG."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nca_props.records.errors import InputError
from nca_props.records.report import DOCTRINE
from nca_props.report.figures.panel import LETTER, Panel, well_formed
from nca_props.report.store import write_files
from nca_props.report.templating import templates

MARGIN, GUTTER, LEADING = 16, 24, 15
PNG_ZOOM = 3

_first, *_, _last = DOCTRINE.split(". ")
SHORT_DOCTRINE = f"{_first}. {_last}"


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    panels: Sequence[Panel] = field(repr=False)
    columns: int = 1
    key: Sequence[Panel] = field(default=(), repr=False)
    """The entries of its legend."""
    caption: str = ""

    def svg(self) -> str:
        """A file of its own, dark on white, whose text stays text."""
        rows = math.ceil(len(self.panels) / self.columns)
        placed, x, bottom = [], float(MARGIN), 0.0
        for first in range(0, len(self.panels), rows):
            column, y = self.panels[first : first + rows], 44.0
            for panel in column:
                placed.append((x, y, panel))
                y += panel.height
            x, bottom = x + max(panel.width for panel in column) + GUTTER, max(bottom, y)
        right = x - GUTTER

        x, y = MARGIN, bottom + 8
        for entry in self.key:
            x, y = (MARGIN, y + entry.height) if x + entry.width > right else (x, y)
            placed.append((x, y, entry))
            x, bottom = x + entry.width, y + entry.height

        words = Panel(right, 0, self.title)
        words.text(MARGIN, 28, self.title, "title", room=(right - MARGIN) / 1.2)
        caption = textwrap.wrap(self.caption, int((right - MARGIN) / (0.9 * LETTER)))
        for index, line in enumerate(caption, 1):
            words.text(MARGIN, bottom + 4 + index * LEADING, line, "minor")
        size = {"width": round(right + MARGIN), "height": round(bottom + len(caption) * LEADING + MARGIN)}
        file = templates.get_template("figure.svg").render(title=self.title, placed=[*placed, (0, 0, words)], **size)
        return well_formed(file)

    def png(self) -> bytes:
        # It brings its own font, so text is drawn even in a container that has none.
        from vl_convert import svg_to_png

        return svg_to_png(self.svg(), scale=PNG_ZOOM)

    def save(self, path: str | Path) -> None:
        """As SVG or PNG, by the file's ending."""
        ending = Path(path).suffix.lower()
        if ending not in (".svg", ".png"):
            raise InputError(f"A figure cannot be saved as {path}. End the name in .svg or .png.")
        write_files({Path(path): self.svg() if ending == ".svg" else self.png()})

    def _repr_svg_(self) -> str:
        """A notebook shows the figure."""
        return self.svg()

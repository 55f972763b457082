"""A figure, and saving one as SVG or PNG."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nca_props.records.errors import InputError
from nca_props.records.report import DOCTRINE
from nca_props.records.writing import write_files
from nca_props.report.figures.panel import LETTER, Panel, well_formed
from nca_props.report.pictures import PICTURE, as_large_png
from nca_props.report.templating import templates

MARGIN, GUTTER, GAP, LEADING = 16, 24, 6, 16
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
    doctrine: str = ""
    """It goes wherever a map of what holds goes."""

    def svg(self) -> str:
        """A file of its own, dark on white, whose text stays text."""
        rows = math.ceil(len(self.panels) / self.columns)
        columns = [self.panels[first : first + rows] for first in range(0, len(self.panels), rows)]
        widths = [max(panel.width for panel in column) + GUTTER for column in columns]
        sheet = _Sheet(sum(widths) - GUTTER)
        sheet.write(self.title, "title", 1.25)
        sheet.stack(columns, widths)
        sheet.flow(self.key)
        sheet.write(f"{self.caption} {self.doctrine}", "minor", 0.9)
        size = {"width": round(sheet.width + 2 * MARGIN), "height": round(sheet.bottom + MARGIN)}
        file = templates.get_template("figure.svg").render(title=self.title, placed=sheet.placed, **size)
        return well_formed(PICTURE.sub(lambda match: as_large_png(match[0]), file))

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


@dataclass
class _Sheet:
    """A saved figure's layout, filled from the top down."""

    width: float
    bottom: float = MARGIN - GAP
    placed: list[tuple[float, float, Panel]] = field(default_factory=list)

    def write(self, text: str, look: str, size: float) -> None:
        lines = textwrap.wrap(text, int(self.width / (size * LETTER)))
        words = Panel(self.width, len(lines) * size * LEADING, text)
        for index, line in enumerate(lines):
            words.text(0, (index + 0.75) * size * LEADING, line, look)
        self.stack([[words]], [self.width])

    def stack(self, columns: Sequence[Sequence[Panel]], widths: Sequence[float]) -> None:
        top, x = self.bottom, float(MARGIN)
        for column, width in zip(columns, widths, strict=True):
            y = top
            for panel in column:
                self.placed.append((x, y + GAP, panel))
                y += GAP + panel.height
            x, self.bottom = x + width, max(self.bottom, y)

    def flow(self, entries: Sequence[Panel]) -> None:
        x, y = 0.0, self.bottom + GAP
        for entry in entries:
            x, y = (0, y + entry.height) if x + entry.width > self.width else (x, y)
            self.placed.append((MARGIN + x, y, entry))
            x, self.bottom = x + entry.width, y + entry.height

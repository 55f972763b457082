"""A figure, and saving one as SVG, PNG or PDF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nca_props.records.errors import InputError, suggestion
from nca_props.records.writing import write_files
from nca_props.report.figures import style
from nca_props.report.figures.panel import Panel, key_entry

MARGIN, GUTTER, GAP, SIDE = 14, 20, 6, 108


class Shown(NamedTuple):
    """A picture with its words. A page shows it as it is stored, and a saved figure as a panel."""

    picture: str
    heading: str
    note: str = ""

    def panel(self) -> Panel:
        panel = Panel(SIDE, 0, self.heading)
        top = panel.paragraph(0, 13, self.heading, "strong", SIDE + GUTTER) + 8
        panel.box(-0.5, SIDE + 0.5, top - 0.5, SIDE + 1, "frame")
        panel.picture(0, top, SIDE, self.picture)
        panel.height = panel.paragraph(0, top + SIDE + 13, self.note, "minor", SIDE + GUTTER - 4) + 4
        return panel


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    panels: Sequence[Panel] = field(repr=False)
    width: float = 720
    """Of a saved figure, whose panels fill rows as words fill lines."""
    legend: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What each look means."""
    caption: str = ""
    pictures: Sequence[Shown] = field(default=(), repr=False)

    @property
    def key(self) -> list[Panel]:
        return [key_entry(look, text) for look, text in self.legend.items()]

    def files(self, kinds: Sequence[str] = style.FORMATS) -> dict[str, bytes]:
        """By the ending of the file's name. Each is dark on white, with its title, legend and caption."""
        placed: list[tuple[float, float, Panel]] = []
        bottom = MARGIN - GAP
        body = [*self.panels, *(shown.panel() for shown in self.pictures)]
        title, caption = self._words(self.title, "title"), self._words(self.caption, "minor")
        for panels, gutter in ([title], 0), (body, GUTTER), (self.key, 0), ([caption], 0):
            x, y = 0.0, bottom + GAP
            for panel in panels:
                x, y = (0, bottom + GAP) if x and x + panel.width > self.width else (x, y)
                placed.append((MARGIN + x, y, panel))
                x, bottom = x + panel.width + gutter, max(bottom, round(y + panel.height))
        with style.canvas(self.width + 2 * MARGIN, bottom + MARGIN, self.name) as figure:
            for left, top, panel in placed:
                panel.draw(figure, left, top)
            return {kind: style.rendered(figure, kind, self.title) for kind in kinds}

    def save(self, path: str | Path) -> None:
        """As SVG, PNG or PDF, by the file's ending."""
        kind = Path(path).suffix.lower()[1:]
        if kind not in style.FORMATS:
            raise InputError(f"A figure cannot be saved as {path}. End the name in .svg, .png or .pdf.")
        write_files({Path(path): self.files([kind])[kind]})

    def _repr_svg_(self) -> str:
        """A notebook shows the figure."""
        return self.files(["svg"])["svg"].decode()

    def _words(self, text: str, look: str) -> Panel:
        words = Panel(self.width, 0, text)
        words.height = words.paragraph(0, 12, text, look) + 4
        return words


class Figures(dict[str, Figure]):
    """By a name that is safe as a file's. What was not measured has no figure."""

    def __missing__(self, name: str) -> Figure:
        way_out = suggestion(name, self) if self else "It has none: the quick profile searches no boundary."
        raise KeyError(f"The report has no figure called {name}. {way_out}")

"""One part of a figure: marks placed in pixels from its top left corner, and perhaps a chart under them."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from markupsafe import Markup

from nca_props.report.figures import style
from nca_props.report.figures.style import BOXES, LEADING, LETTER, LINES, TEXTS
from nca_props.report.pictures import enlarged, opened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TAG = re.compile(r"<[^>]+>")
_NOT_ON_A_PAGE = re.compile(r'(?<=<g) id="[^"]*"| font-family: [^;"]*;?|(?<=\d\.\d\d)\d+|\s(?=\s)')


class Mark(NamedTuple):
    kind: Literal["text", "box", "line", "picture"]
    look: str
    xs: Sequence[float]
    ys: Sequence[float]
    content: str = ""
    options: tuple[tuple[str, Any], ...] = ()


class Chart(NamedTuple):
    xs: Sequence[float]
    ys: Sequence[float]
    draw: Callable[["Axes"], None]


@dataclass
class Panel:
    width: float
    height: float
    label: str
    """What it shows, for a screen reader and a tooltip."""
    chart: Chart | None = None
    marks: list[Mark] = field(default_factory=list)
    anchors: Sequence[str] = ()
    """The ids by which a page can link to it."""

    def text(self, x: float, y: float, text: str, look: str = "plain", **options: Any) -> None:
        self.marks.append(Mark("text", look, [x], [y], style.printable(text), tuple(options.items())))

    def paragraph(self, x: float, y: float, text: str, look: str, room: float | None = None) -> float:
        """Long text wraps and loses nothing. Returns the y of its last line."""
        size: float = TEXTS[look].get("size", 8) / 8
        letter = LETTER * size * (1.15 if "weight" in TEXTS[look] else 1)
        lines = textwrap.wrap(text, int((room or self.width - x) / letter)) or [""]
        for index, line in enumerate(lines):
            self.text(x, y + index * size * LEADING, line, look)
        return y + (len(lines) - 1) * size * LEADING

    def box(self, left: float, right: float, top: float, height: float, look: str, least: float = 0) -> None:
        middle, half = (left + right) / 2, max(abs(right - left), least) / 2
        self.marks.append(Mark("box", look, [middle - half, middle + half], [top, top + height]))

    def line(self, xs: Sequence[float], y: float, look: str) -> None:
        """A level line through these places, or a marker at each."""
        if xs:
            self.marks.append(Mark("line", look, xs, [y] * len(xs)))

    def picture(self, x: float, y: float, side: float, picture: str) -> None:
        self.marks.append(Mark("picture", "", [x, x + side], [y, y + side], picture))

    def draw(self, figure: "Figure", left: float = 0, top: float = 0) -> None:
        from matplotlib.lines import Line2D
        from matplotlib.patches import Rectangle

        across, down = figure.bbox.size

        def area(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float, float, float]:
            return (left + xs[0]) / across, 1 - (top + ys[1]) / down, (xs[1] - xs[0]) / across, (ys[1] - ys[0]) / down

        if self.chart:
            self.chart.draw(figure.add_axes(area(self.chart.xs, self.chart.ys)))
        for order, (kind, look, xs, ys, content, options) in enumerate(self.marks, 1):
            at = [(left + x) / across for x in xs], [1 - (top + y) / down for y in ys]
            if kind == "text":
                figure.text(at[0][0], at[1][0], content, zorder=order, **TEXTS[look], **dict(options))
            elif kind == "line":
                figure.add_artist(Line2D(*at, zorder=order, **LINES[look]))
            elif kind == "box":
                x, y, width, height = area(xs, ys)
                figure.add_artist(Rectangle((x, y), width, height, zorder=order, **BOXES[look]))
            else:
                mount = figure.add_axes(area(xs, ys), zorder=order)
                mount.imshow(enlarged(opened(content).convert("RGB")), interpolation="none")
                mount.set_axis_off()

    def inline(self, name: str) -> Markup:
        """As an element of a page, on which `name` is unique."""
        with style.canvas(self.width, self.height, name) as figure:
            figure.patch.set_visible(False)
            self.draw(figure)
            file = style.rendered(figure, "svg").decode()
        body = _TAG.sub(lambda tag: _NOT_ON_A_PAGE.sub("", tag[0]), file[file.index('<g id="figure_1"') :])
        size = [round(side, 1) for side in (self.width, self.height, 0.75 * self.width, 0.75 * self.height)]
        opening = Markup('<svg class="fig" width="{}" height="{}" viewBox="0 0 {} {}" role="img"><title>{}</title>')
        return opening.format(*size, self.label) + Markup(body)


def key_entry(look: str, text: str) -> Panel:
    """An entry of a legend, drawn with the same look as the figure."""
    entry = Panel(36 + 0.95 * LETTER * len(text), 20, text)
    if look in BOXES:
        entry.box(1, 21, *((9, 3) if look == "trained" else (4, 12)), look)
    else:
        entry.line([14] if "marker" in LINES[look] else [1, 21], 10, look)
    entry.text(26, 14, text, "minor")
    return entry

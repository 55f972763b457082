"""How every figure looks, and how it becomes a file. Sizes are CSS pixels, 96 to the inch, and text is 8 points.

matplotlib is imported only once something is drawn, which a quick run without a failure never does.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LIGHT = {
    "paper": "#ffffff", "page": "#f6f7f9", "ink": "#1b2330", "muted": "#5a6577", "rule": "#dfe3ea",
    "holds": "#17699e", "holds-tint": "#cfe5f3", "fails": "#bf3b26", "fails-tint": "#f8d6ce",
    "open": "#94620a", "open-tint": "#fcebbd", "trained": "#6a4bc4", "trained-tint": "#e9e3fa",
}  # fmt: skip
DARK = {
    "paper": "#191e27", "page": "#10141a", "ink": "#e6eaf1", "muted": "#9ba6b8", "rule": "#313947",
    "holds": "#5db4ea", "holds-tint": "#1b4260", "fails": "#f58a74", "fails-tint": "#5a2820",
    "open": "#e8b84e", "open-tint": "#4d3d14", "trained": "#b49ffa", "trained-tint": "#322b55",
}  # fmt: skip
"""Figures are drawn in the light colours. A dark page swaps each for its twin."""

PAPER, INK, MUTED, RULE = (LIGHT[name] for name in ("paper", "ink", "muted", "rule"))
HOLDS, FAILS, OPEN, TRAINED = (LIGHT[name] for name in ("holds", "fails", "open", "trained"))

DPI, PNG_ZOOM = 96, 3
LETTER, LEADING = 6.0, 14
"""About the width of a letter, and the height of a line."""

SETTINGS: dict[str, Any] = {
    "font.size": 8, "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"], "text.color": INK, "patch.linewidth": 0,
    "text.parse_math": False, "svg.fonttype": "none", "pdf.fonttype": 42, "hatch.linewidth": 0.5, "axes.titley": 1,
    "axes.facecolor": "none", "axes.edgecolor": MUTED, "axes.linewidth": 0.6, "axes.labelcolor": MUTED,
    "axes.spines.top": False, "axes.spines.right": False, "axes.spines.left": False, "axes.axisbelow": True,
    "axes.grid": True, "axes.grid.axis": "y", "grid.color": RULE, "grid.linewidth": 0.6,
    "xtick.color": MUTED, "ytick.color": MUTED, "xtick.labelsize": 7.5, "ytick.labelsize": 7.5,
    "xtick.major.size": 2.5, "xtick.major.pad": 2, "ytick.left": False, "ytick.major.pad": 0,
}  # fmt: skip

TEXTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "title": {"weight": "bold", "size": 10},
    "strong": {"weight": "bold"},
    "minor": {"color": MUTED, "size": 7.5},
    "tiny": {"size": 6},
    "holds": {"color": HOLDS, "weight": "bold"},
    "fails": {"color": FAILS, "style": "italic"},
}
BOXES: dict[str, dict[str, Any]] = {
    "holds": {"fc": HOLDS},
    "undecided": {"fc": LIGHT["open-tint"], "ec": OPEN, "hatch": "//////"},
    "fails": {"fc": LIGHT["fails-tint"], "ec": FAILS, "hatch": "xxxxx"},
    "clipped": {"fc": RULE, "ec": MUTED, "hatch": "|||||"},
    "sampled": {"fc": PAPER, "ec": MUTED, "lw": 0.5},
    "frame": {"fc": PAPER, "ec": RULE, "lw": 0.7},
    "fails-end": {"fc": FAILS},
    "trained": {"fc": TRAINED},
    "trained-band": {"fc": LIGHT["trained-tint"]},
    "most": {"fc": LIGHT["holds-tint"]},
    "some": {"fc": LIGHT["open-tint"]},
    "none": {"fc": LIGHT["fails-tint"]},
    "unjudged": {"fc": RULE},
}
LINES: dict[str, dict[str, Any]] = {
    "curve": {"color": INK, "lw": 0.9},
    "whisker": {"color": MUTED, "lw": 1.2, "alpha": 0.3},
    "limit": {"color": MUTED, "lw": 0.7, "dashes": (5, 3)},
    "rule": {"color": RULE, "lw": 0.7},
    "unsearched": {"color": MUTED, "lw": 0.9, "dashes": (1, 2.4)},
    "holds-at": {"color": HOLDS, "lw": 1},
    "fails-at": {"color": FAILS, "lw": 1, "dashes": (3, 2)},
    "shock": {"color": OPEN, "lw": 1, "dashes": (1, 2)},
    "interval": {"color": INK, "lw": 1.4},
    "estimate": {"ls": "", "marker": "D", "ms": 5, "mfc": INK, "mec": PAPER, "mew": 0.7},
    "point": {"ls": "", "marker": "o", "ms": 2.8, "mfc": INK, "mew": 0},
    "hollow": {"ls": "", "marker": "o", "ms": 2.8, "mfc": PAPER, "mec": MUTED, "mew": 0.7},
    "dot": {"ls": "", "marker": "o", "ms": 3.8, "mfc": HOLDS, "mew": 0},
    "cross": {"ls": "", "marker": "x", "ms": 4, "mec": FAILS, "mew": 1.1},
    "confirmed": {"ls": "", "marker": "v", "ms": 6.5, "mfc": FAILS, "mec": PAPER, "mew": 0.5},
    "origin": {"ls": "", "marker": "^", "ms": 5.5, "mfc": TRAINED, "mew": 0},
    "unknown": {"ls": "", "marker": "^", "ms": 5, "mfc": PAPER, "mec": TRAINED, "mew": 0.8},
}

_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": "nca-props", "Date": None},
    "png": {"Software": "nca-props"},
    "pdf": {"Creator": "nca-props", "CreationDate": None},
}
FORMATS = tuple(_METADATA)
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@contextmanager
def canvas(width: float, height: float, name: str = "") -> Iterator["Figure"]:
    """An empty figure, to draw on and render inside the block. The user's matplotlib settings play no part.

    `name` makes the ids in its SVG the same every time, and different from those of other figures on a page.
    """
    from matplotlib import rc_context, rcParamsDefault
    from matplotlib.figure import Figure

    settings: Any = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    with rc_context(settings | SETTINGS | {"svg.hashsalt": printable(name)}), warnings.catch_warnings():
        # A name may hold any character. An SVG's reader has the fonts for it, and elsewhere it becomes a box.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure(figsize=(width / DPI, height / DPI), dpi=DPI)


def rendered(figure: "Figure", kind: str, title: str = "") -> bytes:
    """In one of FORMATS. Text stays text in an SVG and a PDF."""
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, dpi=DPI * PNG_ZOOM, metadata=_METADATA[kind] | {"Title": printable(title)})
    return stream.getvalue()


def printable(text: str) -> str:
    """A file's name can hold characters that XML cannot."""
    return _NOT_IN_XML.sub("\ufffd", text)

"""The entries of a legend, drawn with the same looks as the figures."""

from nca_props.report.figures.panel import LETTER, Panel

TEXTS = {
    "holds": "holds",
    "undecided": "undecided",
    "fails": "fails",
    "sampled": "sampled, not certified",
    "clipped": "clipped: cannot hold",
    "unsearched": "not searched",
    "trained": "training range",
    "origin": "training value",
    "unknown": "training range unknown",
    "trained-band": "training range",
    "dot": "all trials survived",
    "cross": "a trial failed",
    "hollow": "clipped level",
    "holds-at": "holds at",
    "fails-at": "fails at",
}


def key(*looks: str, **own_texts: str) -> list[Panel]:
    return [_entry(look, text) for look, text in ({look: TEXTS[look] for look in looks} | own_texts).items()]


def origin_mark(panel: Panel, x: float, top: float) -> None:
    panel.path("origin", [(x, top), (x + 4.5, top + 7), (x - 4.5, top + 7)])


def _entry(look: str, text: str) -> Panel:
    entry = Panel(40 + 0.88 * LETTER * len(text), 20, text)
    if look in ("dot", "hollow"):
        entry.dot(14, 10, look)
    elif look == "cross":
        entry.cross(14, 10)
    elif look == "origin":
        origin_mark(entry, 14, 6)
    elif look == "unknown":
        entry.text(11, 14, "?", look)
    elif look == "trained":
        entry.box(1, 21, 9, 3, look)
    elif look == "unsearched":
        entry.path(look, [(1, 10), (21, 10)])
    elif look in ("holds-at", "fails-at"):
        entry.path(look, [(14, 3), (14, 17)])
    else:
        entry.box(1, 21, 4, 12, look)
    entry.text(26, 14, text, "minor")
    return entry

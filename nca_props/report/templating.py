"""The templates, and the colours that the page shares with its figures."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from nca_props.records.report import DOCTRINE
from nca_props.report import overview, wording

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

templates = Environment(
    loader=PackageLoader("nca_props.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.globals.update(wording=wording, overview=overview, DOCTRINE=DOCTRINE, LIGHT=LIGHT, DARK=DARK)
templates.filters["written"] = lambda value: (
    "none" if value is None else value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
)

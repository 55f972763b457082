"""The templates, and what they may call."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from nca_props.report import overview, terms, wording
from nca_props.report.figures.style import DARK, LIGHT

templates = Environment(
    loader=PackageLoader("nca_props.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.globals.update(
    wording=wording, terms=terms, overview=overview, DOCTRINE=overview.DOCTRINE, LIGHT=LIGHT, DARK=DARK
)
templates.filters["written"] = lambda value: (
    "none" if value is None else value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
)

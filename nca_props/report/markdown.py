"""summary.md, for a pull request or a job summary."""

import re
from pathlib import Path

from nca_props.records.report import Report
from nca_props.report.templating import templates

# An underscore inside a word starts nothing, and names are full of them.
_ACTIVE = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])")


class _Markdown(str):
    """Text that is already Markdown."""


def summary(report: Report, folder: Path) -> str:
    environment = templates.overlay(autoescape=False, finalize=_as_text)
    environment.filters = {**templates.filters, "fenced": _fenced}
    text = environment.get_template("summary.md").render(report=report, header=report.header, folder=folder)
    return text.rstrip() + "\n"


def _as_text(value: object) -> str:
    """Every value that the template prints passes through here."""
    if isinstance(value, _Markdown):
        return value
    text = _ACTIVE.sub(r"\\\g<0>", re.sub(r"[\r\n]+", " ", str(value)))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _fenced(command: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    return _Markdown(f"{fence}sh\n{command}\n{fence}")

"""index.html and comparison.html: single files with no script, which ask the network for nothing."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nca_props.records.errors import InputError
from nca_props.records.report import Report, require_comparable
from nca_props.report.compare import side_by_side
from nca_props.report.figures import comparison_figures
from nca_props.report.figures.curves import CAPTION, curves, legend
from nca_props.report.figures.envelope import envelope
from nca_props.report.figures.film import filmstrip
from nca_props.report.figures.maps import distinct_maps, survival_map
from nca_props.report.figures.panel import key_entry
from nca_props.report.lines import by_failure, lines_of
from nca_props.report.overview import capabilities
from nca_props.report.pictures import PICTURE
from nca_props.report.templating import templates

MOST_BYTES = 4_800_000

_LEFT_OUT = "data:image/svg+xml;base64," + base64.b64encode(
    b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 80 80" font-family="sans-serif" font-size="10" '
    b'text-anchor="middle"><text x="40" y="36">too large: see</text><text x="40" y="50">report.json</text></svg>'
).decode("ascii")


def report_page(report: Report, folder: Path) -> str:
    header = report.header
    telling, folded = by_failure(lines_of(report.boundaries, header))
    page = templates.get_template("index.html").render(
        report=report,
        header=header,
        folder=folder,
        card=dict(_flattened(header.card)),
        envelopes=list(zip(envelope(report), (telling, folded), strict=True)),
        curves=[(line, curves(line, header)) for line in (*telling, *folded)],
        curves_key=[key_entry(*entry) for entry in legend(*telling, *folded).items()],
        maps=[(plane, survival_map(plane, report)) for plane in distinct_maps(report)],
        curves_caption=CAPTION,
        filmstrip=filmstrip,
        serial=count(),
    )
    return _within_limit(page, report)


def comparison_page(reports: Sequence[Report], links: Sequence[str] = ()) -> str:
    labelled = side_by_side(reports)
    return templates.get_template("comparison.html").render(
        reports=labelled,
        links=dict(zip(labelled, map(quote, links), strict=False)),
        figures=comparison_figures(reports),
        mismatches=list(_mismatches(reports)),
        capabilities=_rows(labelled, lambda r: ((each.title, each) for each in capabilities(r))),
        claims=_rows(labelled, lambda r: ((v.statement + " (saved case)" * v.replayed, v) for v in r.verdicts)),
        boundaries=_rows(labelled, lambda r: ((ray.title, ray) for ray in r.boundaries)),
        serial=count(),
    )


def _within_limit(page: str, report: Report) -> str:
    """The largest pictures give way, and those of failed claims last."""
    films = [v.counterexample.film for v in report.verdicts if v.counterexample and v.counterexample.film]
    dear = {film.animation for film in films} | {still.picture for film in films for still in film.stills}
    excess, left_out = len(page.encode()) - MOST_BYTES, set()
    for picture in sorted(PICTURE.findall(page), key=lambda picture: (picture in dear, -len(picture))):
        if excess > 0 and len(picture) > len(_LEFT_OUT):
            left_out.add(picture)
            excess -= len(picture) - len(_LEFT_OUT)
    return PICTURE.sub(lambda match: _LEFT_OUT if match[0] in left_out else match[0], page)


def _rows(
    reports: Mapping[str, Report], cells: Callable[[Report], Iterable[tuple[str, object]]]
) -> dict[str, dict[str, object]]:
    """By row title, then by checkpoint."""
    rows: dict[str, dict[str, object]] = {}
    for label, report in reports.items():
        for title, cell in cells(report):
            rows.setdefault(title, {})[label] = cell
    return rows


def _mismatches(reports: Sequence[Report]) -> Iterator[str]:
    for other in reports[1:]:
        try:
            require_comparable(reports[0].header, other.header)
        except InputError as error:
            yield str(error)


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value

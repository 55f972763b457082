"""Figures as SVG. Each is a few narrow panels, which a page lets flow and a saved file lays out in columns."""

from collections.abc import Iterable, Sequence

from nca_props.records.report import Report
from nca_props.report.compare import side_by_side
from nca_props.report.figures.curves import curves
from nca_props.report.figures.envelope import envelope, envelopes
from nca_props.report.figures.figure import Figure
from nca_props.report.figures.film import filmstrip
from nca_props.report.figures.maps import distinct_maps, survival_map
from nca_props.report.figures.progress import progress
from nca_props.report.lines import lines_of

__all__ = ["Figure", "comparison_figures", "figures_of"]


def figures_of(report: Report) -> dict[str, Figure]:
    """By a name that is safe as a file's. What was not measured has no figure."""
    header = report.header
    return _named(
        [
            envelope(report),
            *(curves(line, header) for line in lines_of(report.boundaries)),
            *(survival_map(each, header) for each in distinct_maps(report)),
            *(filmstrip(found, header) for found in report.counterexamples),
        ]
    )


def comparison_figures(reports: Sequence[Report]) -> dict[str, Figure]:
    return _named([envelopes(side_by_side(reports)), progress(reports)])


def _named(figures: Iterable[Figure]) -> dict[str, Figure]:
    return {figure.name: figure for figure in figures if figure.panels}

"""Figures. Each is a few narrow panels, which a page lets flow and a saved file lays out in rows."""

from collections.abc import Iterable, Sequence

from nca_props.records.report import Report
from nca_props.report.compare import side_by_side
from nca_props.report.figures.curves import axis_curves, curves
from nca_props.report.figures.envelope import envelope, envelopes
from nca_props.report.figures.figure import Figure, Figures
from nca_props.report.figures.film import filmstrip
from nca_props.report.figures.maps import distinct_maps, survival_map
from nca_props.report.figures.progress import progress
from nca_props.report.lines import lines_of

__all__ = ["Figure", "Figures", "comparison_figures", "figures_of"]


def figures_of(report: Report) -> Figures:
    header = report.header
    axes = dict.fromkeys(ray.axis for ray in report.boundaries)
    return _named(
        [
            *envelope(report),
            *(axis_curves(axis, report) for axis in axes),
            *(curves(lines_of([ray], header)[0], header) for ray in report.boundaries),
            *(survival_map(each, report) for each in distinct_maps(report)),
            *(filmstrip(found, header) for found in report.counterexamples),
        ]
    )


def comparison_figures(reports: Sequence[Report]) -> Figures:
    return _named([envelopes(side_by_side(reports)), progress(reports)])


def _named(figures: Iterable[Figure]) -> Figures:
    return Figures({figure.name: figure for figure in figures if figure.panels})

"""The files that are drawn from a report."""

from collections.abc import Sequence
from pathlib import Path

from nca_props.records.report import Report
from nca_props.report.markdown import summary
from nca_props.report.page import comparison_page, report_page
from nca_props.report.tables import Tables, comparison_frame, csv_text


def drawn_files(report: Report, folder: Path) -> dict[str, str | bytes]:
    """By name. `folder` is where they will lie, which is where their commands run."""
    tables = Tables(report)
    return {
        "matrix.csv": csv_text(tables.matrix),
        "boundaries.csv": csv_text(tables.boundaries),
        "summary.md": summary(report, folder),
        "index.html": report_page(report, folder),
    }


def comparison_files(reports: Sequence[Report], links: Sequence[str] = ()) -> dict[str, str | bytes]:
    """Several reports side by side. `links` lead from the comparison's folder to each report's own page."""
    return {"comparison.csv": csv_text(comparison_frame(reports)), "comparison.html": comparison_page(reports, links)}

"""A report as tidy pandas frames, and those as CSV."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nca_props.records.finding import Tally
from nca_props.records.report import Report
from nca_props.report.compare import side_by_side
from nca_props.report.figures import Figure, figures_of
from nca_props.report.reading import read_report
from nca_props.report.wording import row_failure

TALLY = ["trials", "survived", "final_loss", "error", "recovery_time", "failure", "survival_low", "survival_high"]
RAY = ["axis", "side", "variant"]


@dataclass(frozen=True, eq=False)
class Tables:
    report: Report

    @property
    def matrix(self) -> pd.DataFrame:
        rows = (
            {"condition": row.label, "held_out": row.setting.held_out_text, **_tally(row.tally)}
            | {"failure": row_failure(row), "status": row.status, "settings": row.setting.text, "note": row.note}
            for row in self.report.matrix
        )
        return _frame(rows, ["condition", "held_out", *TALLY, "status", "settings", "note"])

    @property
    def boundaries(self) -> pd.DataFrame:
        rows = (
            dict(boundary) | {"dips": _spans(boundary.dips), "islands": _spans(boundary.islands)}
            for boundary in self.report.boundaries
        )
        found = ["holds_at", "fails_at", "trials", "status"]
        return _frame(rows, ["axis", "side", *found, "variant", "origin", "limit", "dips", "islands", "title", "note"])

    @property
    def curves(self) -> pd.DataFrame:
        rows = (
            dict(boundary) | {"level": point.level, "held_out": point.setting.held_out_text} | _tally(point.tally)
            for boundary in self.report.boundaries
            for point in boundary.curve
        )
        return _frame(rows, [*RAY, "level", "held_out", *TALLY, "error_low", "error_high", "clipped"])

    @property
    def claims(self) -> pd.DataFrame:
        columns = [
            "name",
            "capability",
            "statement",
            "probability",
            "status",
            "conditions",
            "trials",
            "replayed",
            "note",
        ]
        return _frame(map(dict, self.report.verdicts), columns)

    @property
    def maps(self) -> pd.DataFrame:
        rows = (dict(each) | dict(cell) for each in self.report.maps for cell in each.cells)
        return _frame(rows, ["name", "x_title", "x", "y_title", "y", "trials", "survived", "clipped"])

    @property
    def counterexamples(self) -> pd.DataFrame:
        rows = (
            _tally(found.confirmation)
            | dict(found)
            | {"settings": found.setting.text, "held_out": found.setting.held_out_text}
            for found in self.report.counterexamples
        )
        columns = ["name", "description", "settings", "held_out", "rng", "failure", "error", "trials", "survived"]
        return _frame(rows, columns)

    @property
    def figures(self) -> dict[str, Figure]:
        return figures_of(self.report)


def load_report(path: str | Path) -> Tables:
    """Open a report.json, or the folder that holds one."""
    return Tables(read_report(Path(path)))


def comparison_frame(reports: Sequence[Report]) -> pd.DataFrame:
    """Every checkpoint's boundaries, one to a row."""
    rows = (
        dict(boundary) | {"checkpoint": label, "training_step": report.header.training_step}
        for label, report in side_by_side(reports).items()
        for boundary in report.boundaries
    )
    return _frame(rows, ["checkpoint", "training_step", *RAY, "holds_at", "fails_at", "trials", "status"])


def csv_text(frame: pd.DataFrame) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

    return frame.map(inert).to_csv(index=False, lineterminator="\n", float_format="%.7g")


def _frame(rows: Iterable[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame([[row[column] for column in columns] for row in rows], columns=columns)


def _tally(tally: Tally) -> dict[str, Any]:
    return (
        dict(tally)
        | dict.fromkeys(("final_loss", "recovery_time"))
        | tally.measures
        | {"survival_low": tally.interval[0], "survival_high": tally.interval[1]}
    )


def _spans(spans: list[tuple[float, float]]) -> str:
    return "; ".join(f"from {first:g} to {last:g}" for first, last in spans)

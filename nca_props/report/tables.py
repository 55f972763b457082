"""A report as tidy pandas frames, and those as CSV."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nca_props.records.boundary import AtThreshold, Boundary
from nca_props.records.finding import Tally
from nca_props.records.report import Report
from nca_props.report.compare import side_by_side
from nca_props.report.figures import Figures, figures_of
from nca_props.report.reading import read_report
from nca_props.report.terms import measured, measures
from nca_props.report.wording import row_failure

RAY = ["axis", "side", "variant"]
INTERVAL = ["survival_low", "survival_high"]
ENDS = {"": "value", "_low": "low", "_high": "high"}
ESTIMATES = {name + end: (name, part) for name in ("estimate", "halfway", "area") for end, part in ENDS.items()}


@dataclass(frozen=True, eq=False)
class Tables:
    report: Report

    @property
    def matrix(self) -> pd.DataFrame:
        rows = (
            self._tally(row.tally)
            | {"condition": row.label, "held_out": row.setting.held_out_text, "settings": row.setting.text}
            | {"failure": row_failure(row), "status": row.status, "note": row.note}
            for row in self.report.matrix
        )
        return _frame(rows, ["condition", "held_out", *self._tally_columns, "status", "settings", "note", "failures"])

    @property
    def boundaries(self) -> pd.DataFrame:
        found = ["holds_at", "fails_at", "trials", "status", "variant", "origin", "limit", "dips", "islands"]
        columns = ["axis", "side", *found, "title", "note", "name", *ESTIMATES, "judged_to"]
        return _frame(map(boundary_row, self.report.boundaries), columns)

    @property
    def curves(self) -> pd.DataFrame:
        rows = (
            self._tally(point.tally)
            | {key: getattr(ray, key) for key in (*RAY, "name")}
            | {"level": point.level, "held_out": point.setting.held_out_text}
            for ray in self.report.boundaries
            for point in ray.curve
        )
        last = ["error_low", "error_high", "clipped", "failures", "name"]
        return _frame(rows, [*RAY, "level", "held_out", *self._tally_columns, *last])

    @property
    def thresholds(self) -> pd.DataFrame:
        rows = (dict(ray) | dict(at) | _estimates(at) for ray in self.report.boundaries for at in ray.thresholds)
        return _frame(rows, ["name", *RAY, "threshold", *ESTIMATES])

    @property
    def claims(self) -> pd.DataFrame:
        rows = (
            (self._tally(v.evidence) | {"drawn": v.evidence.trials} if v.evidence else {}) | dict(v)
            for v in self.report.verdicts
        )
        claim = ["name", "capability", "statement", "probability", "status", "conditions", "trials", "replayed", "note"]
        return _frame(rows, [*claim, "drawn", "survived", *INTERVAL])

    @property
    def maps(self) -> pd.DataFrame:
        rows = (dict(each) | dict(cell) for each in self.report.maps for cell in each.cells)
        return _frame(rows, ["name", "x_title", "x", "y_title", "y", "trials", "survived", "clipped"])

    @property
    def counterexamples(self) -> pd.DataFrame:
        rows = (
            dict(found.confirmation)
            | dict(found)
            | dict(found.breach or {})
            | {f"case_{key}": value for key, value in (found.placed.tally if found.placed else ())}
            | {"settings": found.setting.text, "held_out": found.setting.held_out_text}
            for found in self.report.counterexamples
        )
        columns = ["name", "description", "settings", "held_out", "rng", "failure", "error", "trials", "survived"]
        return _frame(rows, [*columns, "measure", "value", "limit", "case_trials", "case_survived"])

    @property
    def figures(self) -> Figures:
        return figures_of(self.report)

    @property
    def _tally_columns(self) -> list[str]:
        return ["trials", "survived", *measures(self.report.header), "failure", *INTERVAL]

    def _tally(self, tally: Tally) -> dict[str, Any]:
        return (
            dict(tally)
            | {key: measured(tally, key) for key in measures(self.report.header)}
            | dict(zip(INTERVAL, tally.interval, strict=True))
            | {"failures": "; ".join(f"{kind} {count}" for kind, count in tally.failures.items())}
        )


def boundary_row(ray: Boundary) -> dict[str, Any]:
    return dict(ray) | _estimates(ray) | {"dips": _spans(ray.dips), "islands": _spans(ray.islands)}


def load_report(path: str | Path) -> Tables:
    """Open a report.json, or the folder that holds one."""
    return Tables(read_report(Path(path)))


def comparison_frame(reports: Sequence[Report]) -> pd.DataFrame:
    """Every checkpoint's boundaries, one to a row."""
    rows = (
        boundary_row(boundary) | {"checkpoint": label, "training_step": report.header.training_step}
        for label, report in side_by_side(reports).items()
        for boundary in report.boundaries
    )
    found = ["holds_at", "fails_at", "trials", "status", "name", *ESTIMATES]
    return _frame(rows, ["checkpoint", "training_step", *RAY, *found])


def csv_text(frame: pd.DataFrame) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

    return frame.map(inert).to_csv(index=False, lineterminator="\n", float_format="%.7g")


def _frame(rows: Iterable[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame([[row.get(column) for column in columns] for row in rows], columns=columns)


def _estimates(found: Boundary | AtThreshold) -> dict[str, float | None]:
    return {column: getattr(getattr(found, name), part, None) for column, (name, part) in ESTIMATES.items()}


def _spans(spans: list[tuple[float, float]]) -> str:
    return "; ".join(f"from {first:g} to {last:g}" for first, last in spans)

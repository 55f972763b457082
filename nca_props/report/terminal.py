"""A report as text that fits 80 columns."""

import io
import textwrap
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from nca_props.records.finding import Counterexample, Row, Setting, Tally
from nca_props.records.report import DOCTRINE, Change, Header, Report
from nca_props.report.compare import side_by_side
from nca_props.report.wording import (
    bracket_text,
    change_text,
    combination_text,
    labelled,
    level,
    number,
    row_failure,
    survival,
    verdict_text,
)

WIDTH = 80
COLUMNS_AT_ONCE = 4
NARROW = {"held out": 12, "evidence": 32}


def summary(report: Report) -> str:
    header = report.header
    baseline = next((row.tally.error for row in report.matrix if not row.setting.settings), None)
    scale = f"Error threshold {header.threshold:g}" + (
        f"; the baseline's is {number(baseline, 2)}." if baseline else "."
    )
    parts = [notes(header.notes), claims(report)]
    if report.matrix:
        titles = ["condition", "held out", "loss", "error", "rec.", "survived", "95%", "failure"]
        parts += [f"Generalization matrix. {scale}\n" + text_table(titles, map(_cells, report.matrix), wrapped=2)]
    if report.boundaries:
        rows = ([b.title, f"{level(b.origin)} to {level(b.limit)}", bracket_text(b)] for b in report.boundaries)
        heading = f"Boundaries of {header.probability:.0%} survival, at 95% confidence"
        parts += [f"{heading}\n" + text_table(["shift", "searched", "result"], rows, wrapped=3)]
    for goal, heading in (("interaction", "Shifts that fail together"), ("weak spot", "Weak spots")):
        if found := [each for hunt in report.hunts if hunt.goal == goal for each in hunt.found]:
            parts += ["\n".join([heading, *(_wrapped(combination_text(each), "  ") for each in found)])]
    return "\n\n".join(filter(None, [*parts, moves(report.changes), _wrapped(DOCTRINE), gaps(report)]))


def title(header: Header) -> str:
    return _wrapped(f"{header.name}: {header.profile} profile, rng {header.rng}, {header.engine} engine")


def brief(report: Report) -> str:
    """What a side-by-side table of several checkpoints does not say."""
    return "\n".join(filter(None, [notes(report.header.notes), moves(report.changes), gaps(report)]))


def notes(lines: Sequence[str]) -> str:
    return "\n".join(map(_wrapped, lines))


def measurement(header: Header, setting: Setting, tally: Tally, seconds: float) -> str:
    low, high = tally.interval
    return labelled(
        f"{header.name}, {setting.text or 'training condition'}",
        {
            "survived": f"{survival(tally)} (95% interval {low:.0%} to {high:.0%})",
            "clipped": "too little of the target is left to judge" * tally.clipped,
            "commonest failure": tally.failure or "",
            "median error": f"{number(tally.error)} (threshold {header.threshold:g})",
            "recovery time": number(tally.measures.get("recovery_time")),
            "held out": setting.held_out_text,
            "engine": f"{header.engine}, {seconds:.2f} s",
        },
    )


def replayed(header: Header, saved: Counterexample, failure: str | None, error: float | None) -> str:
    return labelled(
        f"{header.name} {'still fails' if failure else 'now survives'}: {saved.description}",
        {
            "settings": f"{saved.setting.text or 'training condition'}, rng {saved.rng}",
            "saved": f"{saved.failure}, error {number(saved.error, 6)}",
            "now": f"{failure or 'survived'}, error {number(error, 6)} (threshold {header.threshold:g})",
        },
    )


def claims(report: Report) -> str:
    rows = [
        [
            v.status.upper() if v.failed else v.status,
            f"{v.statement} (saved case)" if v.replayed else v.statement,
            verdict_text(v),
        ]
        for v in report.verdicts
    ]
    rows += [["FAILED", test, "its own assertion failed"] for test in report.failed_tests]
    return text_table(["claim", "does it", "evidence"], rows, wrapped=3) if rows else ""


def gaps(report: Report) -> str:
    if not report.missing:
        return ""
    names = ", ".join(report.missing[:3]) + (", ..." if len(report.missing) > 3 else "")
    return _wrapped(f"INCOMPLETE: {len(report.missing)} of the selected tests crashed or did not run: {names}")


def moves(changes: Sequence[Change]) -> str:
    if not changes:
        return ""
    moved = [change for change in changes if change.status != "same"]
    rows = (
        [c.status.upper() if c.status in ("lost", "vanished") else c.status, c.title, change_text(c)] for c in moved
    )
    heading = f"Against the baseline: {len(moved)} of {len(changes)} moved."
    return heading + ("\n" + text_table(["", "shift", "result"], rows, wrapped=3) if moved else "")


def comparison(reports: Sequence[Report]) -> str:
    """Claims and brackets side by side, a few checkpoints to a table."""
    columns = {label: _column(report) for label, report in side_by_side(reports).items()}
    titles = list(dict.fromkeys(title for column in columns.values() for title in column))
    labels, tables = list(columns), []
    for first in range(0, len(labels), COLUMNS_AT_ONCE):
        shown = labels[first : first + COLUMNS_AT_ONCE]
        rows = ([title, *(columns[label].get(title, "missing") for label in shown)] for title in titles)
        tables.append(text_table(["claim, or holds / fails", *shown], rows, wrapped=1 + COLUMNS_AT_ONCE))
    return "\n\n".join([*tables, _wrapped(DOCTRINE)])


def _column(report: Report) -> dict[str, str]:
    column: dict[str, str] = {verdict.statement: verdict.status for verdict in report.verdicts if not verdict.replayed}
    for b in report.boundaries:
        certified = b.holds_at is not None or b.fails_at is not None
        column[b.title] = f"{level(b.holds_at)} / {level(b.fails_at)}" if certified else b.status
    return column


def _cells(row: Row) -> list[str]:
    tally = row.tally
    low, high = (f"{100 * end:.0f}" for end in tally.interval)
    return [
        row.label,
        row.setting.held_out_text.replace("none", "-"),
        "-" if tally.measures.get("final_loss") is None else f"{tally.measures['final_loss']:.0e}".replace("e-0", "e-"),
        number(tally.error, 2) if tally.error is None or tally.error >= 1 else f"{tally.error:.3f}",
        number(tally.measures.get("recovery_time") and round(tally.measures.get("recovery_time"))),
        f"{tally.survived}/{tally.trials}",
        f"{low}-{high}",
        row_failure(row),
    ]


def text_table(titles: Sequence[str], rows: Iterable[Sequence[str]], wrapped: int) -> str:
    """Only the first `wrapped` columns may take more than one line."""
    columns = [Column(Text(title), overflow="fold", no_wrap=index >= wrapped) for index, title in enumerate(titles)]
    for column in columns:
        column.max_width = NARROW.get(str(column.header))
    table = Table(*columns, box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=WIDTH, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=2 * indent, break_on_hyphens=False)

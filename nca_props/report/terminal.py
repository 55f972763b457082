"""A report as text that fits 80 columns."""

import io
import textwrap
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from nca_props.records.finding import Breach, Counterexample, Row, Setting, Tally
from nca_props.records.report import Header, Report
from nca_props.report import overview, wording
from nca_props.report.compare import side_by_side
from nca_props.report.terms import axis_term, level, measured, measures, number, percent
from nca_props.report.wording import labelled, survival

WIDTH = 80
COLUMNS_AT_ONCE = 4
NARROW = {"held out": 12, "evidence": 38, "failure": 14}
LAST_LINES = 19
"""The conclusion fits a screen of 24 lines, with the report's path and pytest's last words."""


def summary(report: Report) -> str:
    """The details first, since the end is what stays on the screen."""
    header, parts = report.header, [notes(report.header.notes)]
    if report.matrix:
        names = [term.title.replace(" ", "\n") for term in measures(header).values()]
        titles = ["condition", "held out", "survived", "95%", *names, "failure"]
        heading = _wrapped(f"Generalization matrix, with medians. {overview.threshold_text(report)}")
        parts += [f"{heading}\n" + text_table(titles, (_cells(row, header) for row in report.matrix), len(titles))]
    if report.boundaries:
        rows = (
            [b.title, wording.estimates(b, header)["estimate"], wording.bracket_text(b, header)]
            for b in report.boundaries
        )
        heading = f"Boundaries of {percent(header.probability)} survival, at 95% confidence"
        parts += [f"{heading}\n" + text_table(["shift", "estimate", "certified"], rows, wrapped=3)]
    for goal, heading in (("interaction", "Shifts that fail together"), ("weak spot", "Weak spots")):
        if found := [each for hunt in report.hunts if hunt.goal == goal for each in hunt.found]:
            parts += ["\n".join([heading, *(_wrapped(wording.combination_text(each), "  ") for each in found)])]
    parts += [_wrapped(overview.DOCTRINE), claims(report), against_baseline(report), conclusion(report)]
    return "\n\n".join(filter(None, parts))


def conclusion(report: Report) -> str:
    """The nearest boundaries, as many failures as there is room for, and the verdict."""
    header = report.header
    rays = [f"{ray.title}: {overview.boundary_sentence(ray, header)}" for ray in overview.nearest(report)]
    start = "\n".join(["Nearest boundaries", *(_wrapped(ray, "  ") for ray in rays), ""]) if rays else ""
    end = "\n".join(filter(None, [gaps(report), _wrapped(f"{header.name}: {overview.headline(report)}")]))
    troubles = [
        f"{v.status.upper()} {v.statement}" + (f": {v.counterexample.description}" if v.counterexample else "")
        for status in ("failed", "blocked", "undecided")
        for v in report.verdicts
        if v.status == status
    ]
    troubles += [f"FAILED {test}" for test in report.failed_tests]
    troubles += [f"LOST {change.title}" for word, change in overview.changes(report, True) if word == "lost"]
    for count in range(len(troubles), -1, -1):
        more = [f"and {len(troubles) - count} more, listed above"] * (count < len(troubles))
        lines = [textwrap.fill(line, WIDTH, subsequent_indent="  ") for line in troubles[:count]]
        text = "\n".join(filter(None, [start, *lines, *more, end]))
        if text.count("\n") < LAST_LINES:
            break
    return text


def title(header: Header) -> str:
    return _wrapped(f"{header.name}: {header.profile} profile, rng {header.rng}, {header.engine} engine")


def brief(report: Report) -> str:
    """What a side-by-side table of several checkpoints does not say."""
    return "\n".join(filter(None, [notes(report.header.notes), against_baseline(report), gaps(report)]))


def notes(lines: Sequence[str]) -> str:
    return "\n".join(map(_wrapped, lines))


def measurement(header: Header, setting: Setting, tally: Tally, seconds: float) -> str:
    medians = {f"median {term.title}": level(measured(tally, key), term, 3) for key, term in measures(header).items()}
    medians[next(iter(medians))] += f" (threshold {level(header.threshold, measures(header)['error'])})"
    return labelled(
        f"{header.name}, {setting.text or 'training condition'}",
        {
            "survived": f"{survival(tally)} (95% interval {wording.interval_text(tally)})",
            "clipped": header.vocabulary.failures.get("clipped", "yes") * tally.clipped,
            "failures": wording.failure_shares([tally]),
            "which means": header.vocabulary.failures.get(tally.failure or "", ""),
            **medians,
            "held out": setting.held_out_text,
            "engine": f"{header.engine}, {seconds:.2f} s",
        },
    )


def replayed(
    header: Header, saved: Counterexample, failure: str | None, error: float | None, breach: Breach | None = None
) -> str:
    return labelled(
        f"{header.name} {'still fails' if failure else 'now survives'}: {saved.description}",
        {
            "settings": f"{saved.setting.text or 'training condition'}, rng {saved.rng}",
            "saved": f"{saved.failure}, error {number(saved.error, 6)}",
            "now": f"{failure or 'survived'}, error {number(error, 6)}",
            "criterion": wording.breach_text(header, breach) if breach else "",
            "which means": header.vocabulary.failures.get(failure or "", ""),
        },
    )


def claims(report: Report) -> str:
    rows = [
        [
            v.status.upper() if v.failed or v.status == "undecided" else v.status,
            f"{v.statement} (saved case)" if v.replayed else v.statement,
            wording.verdict_text(v),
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


def against_baseline(report: Report) -> str:
    """What did not move comes first, so that what did stays on the screen."""
    if not (report.changes or report.baseline):
        return ""

    def table(moved: bool) -> str:
        rows = [
            [word.upper() if word in ("lost", "vanished") else word, c.title, wording.change_text(c, report.header)]
            for word, c in overview.changes(report, moved)
            if word != "same" or c.detectable is not None
        ]
        return text_table(["", "shift or claim", "result"], rows, wrapped=3) if rows else ""

    return f"{table(moved=False)}\n\n{_wrapped(overview.changes_heading(report))}.\n{table(moved=True)}".strip("\n")


def comparison(reports: Sequence[Report]) -> str:
    """Claims and brackets side by side, a few checkpoints to a table."""
    columns = {label: _column(report) for label, report in side_by_side(reports).items()}
    titles = list(dict.fromkeys(title for column in columns.values() for title in column))
    labels, tables = list(columns), []
    for first in range(0, len(labels), COLUMNS_AT_ONCE):
        shown = labels[first : first + COLUMNS_AT_ONCE]
        rows = ([title, *(columns[label].get(title, "missing") for label in shown)] for title in titles)
        tables.append(text_table(["claim, or holds / fails", *shown], rows, wrapped=1 + COLUMNS_AT_ONCE))
    verdicts = notes([f"{label}: {overview.headline(report)}" for label, report in side_by_side(reports).items()])
    return "\n\n".join([*tables, _wrapped(overview.DOCTRINE), verdicts])


def _column(report: Report) -> dict[str, str]:
    column: dict[str, str] = {verdict.statement: verdict.status for verdict in report.verdicts if not verdict.replayed}
    for b in report.boundaries:
        ends = (level(end, axis_term(report.header, b.axis)) for end in (b.holds_at, b.fails_at))
        column[b.title] = " / ".join(ends) if b.holds_at is not None or b.fails_at is not None else b.status
    return column


def _cells(row: Row, header: Header) -> list[str]:
    values = (level(measured(row.tally, key), term, 2) for key, term in measures(header).items())
    interval = "-".join(f"{100 * end:.0f}" for end in row.tally.interval)
    held_out, failure = row.setting.held_out_text, wording.row_failure(row)
    return [row.label, "-" if held_out == "none" else held_out, survival(row.tally), interval, *values, failure]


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

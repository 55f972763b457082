"""Findings in plain sentences, for every medium. Each medium does its own escaping."""

import os
import shlex
import textwrap
from pathlib import Path

from nca_props.records.boundary import Boundary
from nca_props.records.finding import Combination, Counterexample, Row, Tally
from nca_props.records.report import Change, Header
from nca_props.records.verdict import Verdict


def number(value: float | None, digits: int = 3) -> str:
    """At most `digits` significant digits, and never an exponent on a whole number of ordinary size."""
    if value is None:
        return "-"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:.{digits}g}"


def level(value: float | None) -> str:
    return number(value, 6)


def shown_path(path: Path) -> str:
    """From the current folder, if it lies below that."""
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def counterexample_path(folder: Path, counterexample: Counterexample) -> Path:
    return folder / "counterexamples" / f"{counterexample.name}.json"


def replay_command(folder: Path, counterexample: Counterexample) -> str:
    path = shown_path(counterexample_path(folder, counterexample))
    return f"nca-props replay {shlex.quote(f'./{path}' if path.startswith('-') else path)}"


def survival(tally: Tally) -> str:
    return f"{tally.survived} of {tally.trials}"


def row_failure(row: Row) -> str:
    """What the matrix's failure column says: a blocked or clipped condition gets no blame."""
    return row.tally.failure or "" if row.status == "measured" else row.status


def confirmation(header: Header, counterexample: Counterexample) -> str:
    if counterexample.failure == "clipped":
        return "clipped: too little of the target is left to judge, so this condition can satisfy no claim"
    error = "not finite" if counterexample.error is None else number(counterexample.error, 2)
    return (
        f"{survival(counterexample.confirmation)} fresh trials survived; "
        f"{counterexample.failure}, error {error} (threshold {header.threshold:.2g})"
    )


def failure_text(header: Header, verdict: Verdict, folder: Path | None) -> str:
    found = verdict.counterexample
    if found is None:
        return f"{header.name} was not shown to {verdict.statement}.\n  {verdict.note}"
    lines = {
        "saved failure" if verdict.replayed else "smallest failure" if found.minimal else "not minimal": (
            f"{found.description} (held out: {found.setting.held_out_text})"
        ),
        "confirmed": confirmation(header, found),
        "replay": replay_command(folder, found) if folder else "",
        "note": verdict.note,
    }
    return labelled(f"{header.name} does not {verdict.statement}.", lines)


def labelled(heading: str, lines: dict[str, str]) -> str:
    """Lines without text are left out, and a command is never broken."""
    shown = [heading]
    for label, text in lines.items():
        parts = [text] if text.startswith("nca-props ") else textwrap.wrap(text, 59, break_on_hyphens=False)
        shown += [f"  {'' if index else label:<18} {part}" for index, part in enumerate(parts)]
    return "\n".join(shown)


def verdict_text(verdict: Verdict) -> str:
    """What follows a claim's statement."""
    if verdict.counterexample:
        return f"fails at {verdict.counterexample.description}"
    if verdict.status != "held":
        return verdict.note
    conditions = f"{verdict.conditions} condition{'s' * (verdict.conditions != 1)}"
    return f"not falsified in {conditions}" + (f"; {verdict.note}" if verdict.note else "")


def bracket_text(boundary: Boundary) -> str:
    """A boundary in a few words, for a table's cell."""
    holds, known = level(boundary.holds_at), _ends(boundary.holds_at, boundary.fails_at)
    text = {
        "bracketed": ", ".join(known),
        "no failure": f"no failure {'up' if boundary.limit > boundary.origin else 'down'} to {holds}",
        "undecided": ", ".join(["undecided", *known]),
        "swept": _swept_text(boundary),
    }.get(boundary.status, boundary.status)
    dips = "".join(f"; dip from {level(first)} to {level(last)}" for first, last in boundary.dips)
    clipped = next((point.level for point in boundary.curve if point.tally.clipped), None)
    text += "" if clipped is None or boundary.status == "swept" else f"; clipped from {level(clipped)}"
    return text + dips + "".join(f"; survives again from {level(a)} to {level(b)}" for a, b in boundary.islands)


def combination_text(combination: Combination) -> str:
    found = combination.counterexample
    alone = ", ".join(f"{row.label}: {survival(row.tally)}" for row in combination.alone)
    return f"{found.description}: {survival(found.confirmation)} survived, {found.failure} ({alone})"


def change_text(change: Change) -> str:
    old, new = (", ".join(_ends(*ends)) or "nothing certified" for ends in (change.old, change.new))
    return change.note or f"before: {old}; now: {new}"


def _ends(holds: float | None, fails: float | None) -> list[str]:
    return [f"{verb} at {level(end)}" for verb, end in (("holds", holds), ("fails", fails)) if end is not None]


def _swept_text(boundary: Boundary) -> str:
    first = next((point for point in boundary.curve if point.tally.survived < point.tally.trials), None)
    return f"swept only, first failure at {level(first.level)}" if first else "swept only, no failure seen"

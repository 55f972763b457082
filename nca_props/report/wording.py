"""Findings in plain sentences, for every medium. Each medium does its own escaping."""

import os
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from nca_props.records.boundary import Boundary, Estimate
from nca_props.records.finding import Breach, Combination, Counterexample, Row, Tally
from nca_props.records.report import Change, Header, Term
from nca_props.records.verdict import Verdict

SHARE = Term(title="survival", percent=True)
OWN_CHECK = "check failed"


def number(value: float | None, digits: int = 3) -> str:
    """At most `digits` significant digits, and never an exponent on a whole number of ordinary size."""
    if value is None:
        return "-"
    return f"{value:.0f}" if 10**digits <= float(f"{abs(value):.{digits}g}") < 1e7 else f"{value:.{digits}g}"


def level(value: float | None, term: Term | None = None, digits: int = 6) -> str:
    """A value of an axis or a measure, written the one way that its term asks."""
    return f"{number(100 * value, digits)}%" if term and term.percent and value is not None else number(value, digits)


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def axis_term(header: Header | None, axis: str) -> Term:
    return (header and header.vocabulary.axes.get(axis)) or Term(title=axis.replace("_", " "))


def measures(header: Header) -> dict[str, Term]:
    """`error`, which every task has, and then the task's own."""
    return {"error": Term(title="error")} | header.vocabulary.measures


def measured(tally: Tally, key: str) -> float | None:
    return tally.error if key == "error" else tally.measures.get(key)


def with_unit(title: str, term: Term) -> str:
    return f"{title} ({term.unit})" if term.unit and term.unit not in title else title


def shown_path(path: Path) -> str:
    """From the current folder, if it lies below that."""
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def counterexample_path(folder: Path, counterexample: Counterexample) -> Path:
    return folder / "counterexamples" / f"{counterexample.name}.json"


def replay_command(counterexample: Counterexample, folder: Path | None = None) -> str:
    """To run from the current folder, or without `folder` from the report's own. A user's check has no command."""
    if counterexample.failure == OWN_CHECK:
        return ""
    path = counterexample_path(folder or Path(), counterexample)
    shown = shown_path(path) if folder else path.as_posix()
    return f"nca-props replay {shlex.quote(f'./{shown}' if shown.startswith('-') else shown)}"


def survival(tally: Tally) -> str:
    return f"{tally.survived} of {tally.trials}"


def interval_text(tally: Tally) -> str:
    return " to ".join(f"{100 * end:.1f}".removesuffix(".0") + "%" for end in tally.interval)


def failure_shares(tallies: Iterable[Tally]) -> str:
    """The kinds of failure, commonest first, with their shares if there are several."""
    kinds = sum((Counter(tally.failures) for tally in tallies), Counter[str]())
    shares = (f"{kind} {count / kinds.total():.0%}" if len(kinds) > 1 else kind for kind, count in kinds.most_common())
    return ", ".join(shares)


def row_failure(row: Row) -> str:
    """What the matrix's failure column says: a blocked or clipped condition gets no blame."""
    return failure_shares([row.tally]) or row.tally.failure or "" if row.status == "measured" else row.status


def breach_text(header: Header, breach: Breach) -> str:
    """The criterion at fault, with its value and limit."""
    term = measures(header).get(breach.measure) or Term(title=breach.measure.replace("_", " "))
    # A value that only just fails must not be rounded to its limit.
    digits = next((n for n in range(2, 9) if level(breach.value, term, n) != level(breach.limit, term, n)), 2)
    value = "not finite" if breach.value is None else level(breach.value, term, digits)
    bound = f"{'at least' if breach.at_least else 'at most'} {level(breach.limit, term, max(digits, 3))}"
    return f"{term.title} {value}, which must be {bound}"


def confirmation(header: Header, found: Counterexample) -> str:
    if found.failure == "clipped":
        return f"clipped, so it can satisfy no claim. {header.vocabulary.failures.get('clipped', '')}".rstrip(". ")
    if found.failure == OWN_CHECK:
        return f"{survival(found.confirmation)} fresh trials met the check"
    error = "not finite" if found.error is None else level(found.error, measures(header)["error"], 2)
    reason = breach_text(header, found.breach) if found.breach else f"error {error} at the end"
    return f"{survival(found.confirmation)} fresh trials survived; {found.failure}, {reason}"


def failure_text(header: Header, verdict: Verdict, folder: Path | None) -> str:
    found = verdict.counterexample
    if found is None:
        verb = "does not" if verdict.status == "failed" else "was not shown to"
        return f"{header.name} {verb} {verdict.statement}.\n  {verdict_text(verdict)}"
    lines = {
        "saved failure" if verdict.replayed else "smallest failure" if found.minimal else "not minimal": (
            f"{found.description} (held out: {found.setting.held_out_text})"
        ),
        "confirmed": confirmation(header, found),
        "whole claim": evidence_text(verdict),
        "replay": replay_command(found, folder) if folder else "",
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


def evidence_text(verdict: Verdict) -> str:
    """Its k of n. Format 1 kept none, as a claim then held if it was not falsified."""
    if verdict.evidence is None or not verdict.evidence.trials:
        return f"not falsified in {counted(verdict.conditions, 'condition')}" * (verdict.status == "held")
    verb = "met the check" if verdict.predicate else "survived"
    return f"{survival(verdict.evidence)} {verb} ({interval_text(verdict.evidence)})"


def by_construction(verdict: Verdict) -> bool:
    return "by construction" in verdict.note


def verdict_text(verdict: Verdict) -> str:
    """What follows a claim's statement."""
    evidence = evidence_text(verdict)
    if verdict.counterexample:
        return f"fails at {verdict.counterexample.description}" + f"; over the whole claim, {evidence}" * bool(evidence)
    return (". " if verdict.note[:1].isupper() else "; ").join(filter(None, [evidence, verdict.note]))


def combination_text(combination: Combination) -> str:
    found = combination.counterexample
    return (
        f"{found.description}: {survival(found.confirmation)} survived, {found.failure} ({beside(combination.alone)})"
    )


def beside(rows: Iterable[Row]) -> str:
    return "; ".join(f"{row.label}: {survival(row.tally)} survived" for row in rows)


def estimate_text(estimate: Estimate | None, term: Term | None = None) -> str:
    """With its 95% interval."""
    if estimate is None:
        return "-"
    ends = estimate.value, estimate.low, estimate.high
    value, low, high = ("out of range" if end is None else level(end, term, 3) for end in ends)
    return value if low == high == value else f"{value} ({low} to {high})"


def bracket_text(ray: Boundary, header: Header | None = None) -> str:
    """What is certified of a boundary, in a few words."""
    term = axis_term(header, ray.axis)
    known = _ends(ray.holds_at, ray.fails_at, term)
    failed = [point for point in ray.curve if point.tally.survived < point.tally.trials]
    reach = f"{'up' if ray.limit > ray.origin else 'down'} to {level(ray.holds_at, term)}"
    lost = sum(point.tally.trials - point.tally.survived for point in failed if not point.tally.clipped)
    first = f"first failure at {level(failed[0].level, term)}" if failed else "no failure seen"
    text = {
        "bracketed": ", ".join(known),
        "no failure": f"{'holds' if failed else 'no failure'} {reach}"
        + f", with {counted(lost, 'failure')}" * bool(lost),
        "undecided": ", ".join(["undecided", *known]),
        "swept": f"swept only, {first}",
    }.get(ray.status, ray.status)
    clipped = [point.level for point in ray.curve if point.tally.clipped and ray.status != "swept"]
    text += "".join(f"; clipped from {level(start, term)}" for start in clipped[:1])
    for words, spans in (("dip", ray.dips), ("survives again", ray.islands)):
        text += "".join(f"; {words} from {level(a, term)} to {level(b, term)}" for a, b in spans)
    return text


def change_text(change: Change, header: Header | None = None) -> str:
    term = axis_term(header, change.name.partition("-")[0])
    old, new = (", ".join(_ends(*ends, term)) or "nothing certified" for ends in (change.old, change.new))
    return change.note or f"before: {old}; now: {new}"


def _ends(holds: float | None, fails: float | None, term: Term) -> list[str]:
    return [f"{verb} at {level(end, term)}" for verb, end in (("holds", holds), ("fails", fails)) if end is not None]

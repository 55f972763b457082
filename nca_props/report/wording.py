"""Findings in plain sentences, for every medium. Each medium does its own escaping."""

import os
import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from nca_props.records.boundary import AtThreshold, Boundary, Estimate
from nca_props.records.finding import Breach, Combination, Counterexample, Row, Tally
from nca_props.records.report import Change, Header, Term
from nca_props.records.verdict import Verdict
from nca_props.report.terms import axis_term, counted, level, measures

OWN_CHECK = "check failed"


def shown_path(path: Path) -> str:
    """From the current folder, if it lies below that."""
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def counterexample_path(folder: Path, counterexample: Counterexample) -> Path:
    return folder / "counterexamples" / f"{counterexample.name}.json"


def replay_command(header: Header, counterexample: Counterexample, folder: Path | None = None) -> str:
    """To run from the current folder, or without `folder` from the report's own. A user's check has no command."""
    if counterexample.failure == OWN_CHECK:
        return ""
    path = counterexample_path(folder or Path(), counterexample)
    shown = shown_path(path) if folder else path.as_posix()
    # Code that was named as text can be named again. A live object has no such name.
    named = re.findall(r"(?:^|, )(task|module) (.*?)(?=, (?:module|score|seed|wound|axis) |$)", header.module or "")
    options = [f"--{role}={code}" for role, code in named if ":" in code]
    return shlex.join(["nca-props", "replay", f"./{shown}" if shown.startswith("-") else shown, *options])


def survival(tally: Tally) -> str:
    return f"{tally.survived} of {tally.trials}"


def interval_text(tally: Tally) -> str:
    return " to ".join(f"{100 * end:.1f}".removesuffix(".0") + "%" for end in tally.interval)


def failure_shares(tallies: Iterable[Tally]) -> str:
    """The kinds of failure, commonest first, with their shares if there are several."""
    kinds = sum((Counter(tally.failures) for tally in tallies), Counter[str]())
    shares = (f"{kind} {count / kinds.total():.0%}" if len(kinds) > 1 else kind for kind, count in kinds.most_common())
    return ", ".join(shares)


def row_failure(row: Row, shares: bool = False) -> str:
    """What the matrix's failure column says: a blocked or clipped condition gets no blame."""
    if row.status != "measured":
        return row.status
    return (shares and failure_shares([row.tally])) or row.tally.failure or ""


def breach_text(header: Header, breach: Breach) -> str:
    """The criterion at fault, with its value and limit."""
    term = measures(header).get(breach.measure) or Term(title=breach.measure.replace("_", " "))
    # A value that only just fails must not be rounded to its limit.
    digits = next((n for n in range(2, 9) if level(breach.value, term, n) != level(breach.limit, term, n)), 2)
    value = "not finite" if breach.value is None else level(breach.value, term, digits)
    bound = f"{'at least' if breach.at_least else 'at most'} {level(breach.limit, term, max(digits, 3))}"
    return f"{term.title} {value}, which must be {bound}"


def counts(found: Counterexample) -> str:
    """A condition may leave a part to chance, such as a placement. The case shown then has a count of its own."""
    verb = "met the check" if found.failure == OWN_CHECK else "survived"
    if not found.placed:
        return f"{survival(found.confirmation)} fresh trials {verb}"
    own, drawn = survival(found.placed.tally), survival(found.confirmation)
    return f"this very case {verb} in {own} fresh trials, and cases drawn at random in {drawn}"


def confirmation(header: Header, found: Counterexample) -> str:
    """The counts, the criterion at fault, and what that kind of failure means."""
    meaning = header.vocabulary.failures.get(found.failure, "")
    if found.failure == "clipped":
        return f"clipped, so it can satisfy no claim. {meaning}".strip()
    if found.failure == OWN_CHECK:
        return f"{counts(found)}."
    error = "not finite" if found.error is None else level(found.error, measures(header)["error"], 2)
    reason = breach_text(header, found.breach) if found.breach else f"error {error} at the end"
    return f"{counts(found)}; {found.failure}, {reason}. {meaning}".strip()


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
        "the claim's trials": evidence_text(verdict),
        "replay": replay_command(header, found, folder) if folder else "",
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
    samples = f", on {counted(count, 'distinct sample')}" if (count := verdict.evidence.samples) else ""
    # A condition that fails is tried again, so then the trials are no fair sample of the claim's region.
    reading = "with repeats of what failed" if verdict.counterexample else interval_text(verdict.evidence)
    return f"{survival(verdict.evidence)} {verb} ({reading}){samples}"


def by_construction(verdict: Verdict) -> bool:
    return "by construction" in verdict.note


def verdict_text(verdict: Verdict) -> str:
    """What follows a claim's statement."""
    evidence = evidence_text(verdict)
    if verdict.counterexample:
        return f"fails at {verdict.counterexample.description}" + f"; in its region, {evidence}" * bool(evidence)
    return (". " if verdict.note[:1].isupper() else "; ").join(filter(None, [evidence, verdict.note]))


def combination_text(combination: Combination) -> str:
    found = combination.counterexample
    return f"{found.description}: {counts(found)}, {found.failure}. {beside(combination)}".strip()


def beside(combination: Combination) -> str:
    """What was measured of its parts, and whether the envelope vouches for them."""
    parts = "; ".join(f"{row.label}, {survival(row.tally)} survived" for row in combination.alone)
    past = f" This is past what the envelope certifies for {' and '.join(combination.uncertified)}."
    return f"Beside it: {parts}." * bool(parts) + past * bool(combination.uncertified)


def estimate_text(estimate: Estimate | None, term: Term | None = None, reach: float | None = None) -> str:
    """With its 95% interval. `reach` is how far the search could judge."""
    if estimate is None:
        return "-"
    beyond = "beyond the range" if reach is None else f"beyond {level(reach, term)}"
    ends = estimate.value, estimate.low, estimate.high
    value, low, high = (beyond if end is None else level(end, term, 3) for end in ends)
    certain = (estimate.value is None and set(ends) <= {None, reach}) or low == high == value
    return value if certain else f"{value} ({low} to {high})"


def estimates(ray: Boundary, header: Header, at: AtThreshold | None = None) -> dict[str, str]:
    """By the names of their columns. `at` is another threshold than the card's."""
    found, term = at or ray, axis_term(header, ray.axis)
    crossings = {name: estimate_text(getattr(found, name), term, ray.judged_to) for name in ("estimate", "halfway")}
    return crossings | {"area": estimate_text(found.area)}


def bracket_text(ray: Boundary, header: Header | None = None) -> str:
    """What is certified of a boundary, in a few words."""
    term = axis_term(header, ray.axis)
    known = _ends(ray.holds_at, ray.fails_at, term)
    failed = [point.level for point in ray.curve if point.tally.survived < point.tally.trials]
    failed = sorted([*failed, *(failure.level for failure in ray.known_failures)], key=ray.distance)
    lost = sum(point.tally.trials - point.tally.survived for point in ray.judged)
    reach = f"{'up' if ray.limit > ray.origin else 'down'} to {level(ray.holds_at, term)}"
    despite = f", though {counted(lost, 'trial')} failed" * bool(lost)
    text = {
        "bracketed": ", ".join(known),
        "no failure": f"holds {reach}{despite}" if failed else f"no failure {reach}",
        "undecided": ", ".join(["undecided", *known]),
        "swept": "swept only, " + (f"first failure at {level(failed[0], term)}" if failed else "no failure seen"),
    }.get(ray.status, ray.status)
    remarks = {
        "by construction to": ray.repeated_to if ray.repeated_to != ray.origin else None,
        "confirmed failure at": next((failure.level for failure in ray.known_failures), None),
        "clipped from": next((p.level for p in ray.curve if p.tally.clipped and ray.status != "swept"), None),
    }
    text += "".join(f"; {words} {level(at, term)}" for words, at in remarks.items() if at is not None)
    for words, spans in (("dip", ray.dips), ("survives again", ray.islands)):
        for first, last in ((level(a, term), level(b, term)) for a, b in spans):
            text += f"; {words} at {first}" if first == last else f"; {words} from {first} to {last}"
    return text


def change_text(change: Change, header: Header) -> str:
    # Format 1 stored no axis, and a boundary's name starts with it.
    term = axis_term(header, change.axis or change.name.partition("-")[0])
    if change.measure:
        old, new = (
            estimate_text(end, None if change.measure == "area" else term) for end in (change.before, change.now)
        )
    else:
        old, new = (", ".join(_ends(*ends, term)) or "nothing certified" for ends in (change.old, change.new))
    values = f"{change.measure or ''} before: {old}; now: {new}".strip() if change.measure or not change.note else ""
    unmoved = change.detectable is not None and change.status in ("same", "unclear")
    seen = f"a move of {level(change.detectable, term, 2)} would have been seen" * unmoved
    return "; ".join(filter(None, [values, seen, change.note]))


def _ends(holds: float | None, fails: float | None, term: Term) -> list[str]:
    return [f"{verb} at {level(end, term)}" for verb, end in (("holds", holds), ("fails", fails)) if end is not None]

"""What a reader is told first, on the page and in the Markdown summary."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from nca_props.records.boundary import Boundary
from nca_props.records.finding import Counterexample, Row
from nca_props.records.report import Report
from nca_props.records.verdict import Verdict
from nca_props.report.wording import bracket_text, level, number, verdict_text

NEAREST = 4
OWN_CLAIMS = "meet your own claims"

Standing = Literal["held", "failed", "blocked", "partly tested", "not applicable", "not tested"]

SIGNS = {
    "held": "✓", "gained": "✓", "failed": "✕", "lost": "✕", "blocked": "⊘", "partly tested": "◐", "vanished": "?",
    "same": "=", "new": "+",
}  # fmt: skip
"""So that colour is never the only signal."""


class Capability(NamedTuple):
    title: str
    status: Standing
    sentence: str
    claims: Sequence[Verdict]


def capabilities(report: Report) -> list[Capability]:
    titles = report.header.capabilities
    claims = {title: [v for v in report.verdicts if v.capability == key] for key, title in titles.items()}
    if own := [verdict for verdict in report.verdicts if verdict.capability not in titles]:
        claims[OWN_CLAIMS] = own
    whole = not (report.partial or report.missing)
    return [Capability(title, *_standing(verdicts, whole), verdicts) for title, verdicts in claims.items()]


def headline(report: Report) -> str:
    counts = Counter(verdict.status for verdict in report.verdicts if not verdict.replayed)
    total = counts.total()
    outcomes = ", ".join(f"{counts[s]} {s}" for s in ("failed", "blocked", "held", "not applicable") if counts[s])
    sentences = [f"{counted(total, 'claim')} tested: {outcomes}." if total else "No claim was tested."]
    if total > 1 and counts["held"] == total:
        sentences = [f"{total} claims tested: all held."]
    if saved := sum(verdict.failed for verdict in report.verdicts if verdict.replayed):
        sentences.append(f"It still fails {counted(saved, 'saved counterexample')}.")
    if report.failed_tests:
        sentences.append(f"{counted(len(report.failed_tests), 'test')} of your own failed.")
    if report.missing:
        sentences.append("The run is incomplete.")
    if lost := sum(change.status == "lost" for change in report.changes):
        sentences.append(f"Lost ground against the baseline in {counted(lost, 'place')}.")
    return " ".join(sentences)


def cautions(report: Report) -> list[tuple[str, str]]:
    """What limits the whole report, each with its heading."""
    found = []
    if report.missing:
        tests = counted(len(report.missing), "selected test")
        found.append(("Incomplete", f"{tests} crashed or did not run: {_some(report.missing)}."))
    if report.partial:
        found.append(("Partial run", "Only some properties were selected. What is not shown here was not tested."))
    if report.failed_tests:
        found.append(("Failed tests", f"An assertion of their own failed in: {_some(report.failed_tests)}."))
    found += [
        ("Start here", verdict.note or "It fails its training condition, so no shift can be judged.")
        for verdict in report.verdicts
        if verdict.status == "failed" and verdict.region == {} and not verdict.replayed
    ][:1]
    return found + [("Note", note) for note in report.header.notes]


def nearest(report: Report) -> list[Boundary]:
    """The certified failures that lie the least far along their ranges, one for each axis and side."""
    failing = [(_share(ray, ray.fails_at), ray) for ray in report.boundaries if ray.fails_at is not None]
    first: dict[tuple[str, str], Boundary] = {}
    for _, ray in sorted(failing, key=lambda pair: pair[0]):
        first.setdefault((ray.axis, ray.side), ray)
    return list(first.values())[:NEAREST]


def interactions(report: Report) -> list[Counterexample]:
    """Failures of shifts that each hold alone: the simplest first, and one for each set of axes."""
    found = [each.counterexample for hunt in report.hunts if hunt.goal == "interaction" for each in hunt.found]
    first: dict[frozenset[str], Counterexample] = {}
    for each in sorted(found, key=lambda each: len(each.setting.settings)):
        first.setdefault(frozenset(each.setting.settings), each)
    return list(first.values())[:NEAREST]


def boundary_sentence(ray: Boundary) -> str:
    """What follows a boundary's title."""
    return f"{bracket_text(ray)} ({trained_text(ray)})"


def trained_text(ray: Boundary) -> str:
    if ray.trained is None:
        return "training range unknown"
    low, high = map(level, ray.trained)
    return f"trained at {low}" if low == high else f"trained on {low} to {high}"


def threshold_text(report: Report) -> str:
    baseline = next((row.tally.error for row in report.matrix if not row.setting.settings), None)
    beside = "" if baseline is None else f"; the training condition's median error is {number(baseline, 2)}"
    return f"The error threshold is {report.header.threshold:g}{beside}."


def run_text(report: Report) -> str:
    header = report.header
    step = "" if header.training_step is None else f"training step {header.training_step:,}, "
    return f"{header.task} task, {step}{header.profile} profile, {counted(report.trials, 'trial')}, rng {header.rng}"


def row_mood(row: Row, probability: float) -> str:
    """A row that was not `measured` earns neither credit nor blame."""
    return mood(row.tally.survived, row.tally.trials, probability) if row.status == "measured" else "unjudged"


def mood(survived: int, trials: int, probability: float) -> str:
    if not trials:
        return "unjudged"
    return "most" if survived / trials >= probability else "some" if survived else "none"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _standing(verdicts: Sequence[Verdict], whole: bool) -> tuple[Standing, str]:
    if failed := next((verdict for verdict in verdicts if verdict.status == "failed"), None):
        return "failed", f"It does not {failed.statement}: {'a saved case ' * failed.replayed}{verdict_text(failed)}."
    if blocked := next((verdict for verdict in verdicts if verdict.status == "blocked"), None):
        return "blocked", f"It was not shown to {blocked.statement}. {blocked.note}"
    # Neither one saved case nor a side check that every model gets is evidence of a whole capability.
    claims = [verdict for verdict in verdicts if not verdict.replayed and not (verdict.built_in and verdict.region)]
    if not any(verdict.status == "held" for verdict in claims):
        return ("not applicable", claims[0].note) if claims else ("not tested", "No claim that covers this was run.")
    held = [verdict for verdict in verdicts if verdict.status == "held" and not verdict.replayed]
    trials = counted(sum(verdict.trials for verdict in held), "trial")
    subject = f"The claim to {held[0].statement} was" if len(held) == 1 else f"{len(held)} claims were"
    sentence = f"{subject} not falsified in {trials}."
    return ("held", sentence) if whole else ("partly tested", f"{sentence} Others may not have run.")


def _some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _share(ray: Boundary, value: float) -> float:
    ends = ray.origin, value, ray.limit
    origin, value, limit = map(math.log, ends) if ray.log and min(ends) > 0 else ends
    return (value - origin) / (limit - origin) if limit != origin else 0

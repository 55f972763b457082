"""What a reader is told first, on the page and in the Markdown summary."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from nca_props.records.boundary import Boundary
from nca_props.records.finding import Counterexample, Row
from nca_props.records.report import Change, Header, Report, Term
from nca_props.records.verdict import Verdict
from nca_props.report.lines import along
from nca_props.report.terms import axis_term, counted, level, measures, percent
from nca_props.report.wording import bracket_text, by_construction, estimates, verdict_text

NEAREST = 4
OWN_CLAIMS = "meet your own claims"

_NOT_YET = "Working outside the training example is not yet working outside the training distribution."
_ONLY = "These results hold for the ranges searched and no others."
SHORT_DOCTRINE = f"{_NOT_YET} {_ONLY}"
DOCTRINE = (
    f"{_NOT_YET} A held-out pass does not show broad generalization, a nearby pass says nothing of conditions far "
    f"away, and surviving one unseen shift does not show surviving any other. {_ONLY}"
)

Standing = Literal["held", "failed", "undecided", "blocked", "partly tested", "not applicable", "not tested"]

SIGNS = {
    "held": "✓", "gained": "✓", "failed": "✕", "lost": "✕", "blocked": "⊘", "partly tested": "◐", "vanished": "?",
    "undecided": "?", "could not tell": "?", "same": "=", "new": "+",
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
    counts = Counter[str](verdict.status for verdict in report.verdicts if not verdict.replayed)
    total = counts.total()
    order = "failed", "blocked", "undecided", "held", "not applicable"
    outcomes = ", ".join(f"{counts[status]} {status}" for status in order if counts[status])
    sentences = [f"{counted(total, 'claim')} tested: {outcomes}." if total else "No claim was tested."]
    if total > 1 and counts["held"] == total:
        sentences = [f"{total} claims tested: all held."]
    if saved := sum(verdict.failed for verdict in report.verdicts if verdict.replayed):
        sentences.append(f"It still fails {counted(saved, 'saved counterexample')}.")
    if saved := sum(verdict.status == "undecided" for verdict in report.verdicts if verdict.replayed):
        sentences.append(f"It is undecided on {counted(saved, 'saved counterexample')}.")
    if report.failed_tests:
        sentences.append(f"{counted(len(report.failed_tests), 'test')} of your own failed.")
    if report.missing:
        sentences.append("The run is incomplete.")
    if lost := sum(change.status == "lost" for change in report.changes):
        sentences.append(f"Lost ground against the baseline in {counted(lost, 'place')}.")
    if report.gate_exit_code == 3:
        sentences.append("The comparison with the baseline is incomplete.")
    return " ".join(sentences)


def changes(report: Report, moved: bool) -> list[tuple[str, Change]]:
    """Each with its word, the largest loss first: those that moved, or else the others."""
    order = ["lost", "vanished", "gained", "new"] if moved else ["unclear", "same"]
    found = [change for change in report.changes if change.status in order]
    found.sort(key=lambda change: (order.index(change.status), -(change.share_lost or 0)))
    return [(change.status.replace("unclear", "could not tell"), change) for change in found]


def changes_heading(report: Report) -> str:
    start = f"Against the baseline{f', {report.baseline}' * bool(report.baseline)}"
    if all(change.status == "new" for change in report.changes):
        return f"{start}: the two runs have nothing in common to compare"
    unclear = sum(change.status == "unclear" for change in report.changes)
    moved = f"{len(changes(report, moved=True))} of {len(report.changes)} moved"
    return f"{start}: {moved}" + f", and for {unclear} the trials could not tell" * bool(unclear)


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
    """The certified or confirmed failures that lie the least far along their ranges, one for each axis and side."""
    ends = ((ray, [ray.fails_at, *(failure.level for failure in ray.known_failures)]) for ray in report.boundaries)
    failing = [(along(ray, end), ray) for ray, levels in ends for end in levels if end is not None]
    first: dict[tuple[str, str], Boundary] = {}
    for _, ray in sorted(failing, key=lambda pair: pair[0]):
        first.setdefault((ray.axis, ray.side), ray)
    return list(first.values())[:NEAREST]


def interactions(report: Report) -> list[Counterexample]:
    """Failures of shifts that each survive alone: the simplest first, and one for each set of axes."""
    found = [each.counterexample for hunt in report.hunts if hunt.goal == "interaction" for each in hunt.found]
    first: dict[frozenset[str], Counterexample] = {}
    for each in sorted(found, key=lambda each: len(each.setting.settings)):
        first.setdefault(frozenset(each.setting.settings), each)
    return list(first.values())[:NEAREST]


def boundary_sentence(ray: Boundary, header: Header) -> str:
    """What follows a boundary's title."""
    crossing = (
        f"about {estimates(ray, header)['estimate']}; " if ray.estimate and ray.estimate.value is not None else ""
    )
    return f"{crossing}{bracket_text(ray, header)}; {trained_text(ray, header)}"


def trained_text(ray: Boundary, header: Header) -> str:
    if ray.trained is None:
        return "training range unknown"
    low, high = (level(end, axis_term(header, ray.axis)) for end in ray.trained)
    return f"trained at {low}" if low == high else f"trained on {low} to {high}"


def threshold_text(report: Report) -> str:
    error = measures(report.header)["error"]
    baseline = next((row.tally.error for row in report.matrix if not row.setting.settings), None)
    beside = "" if baseline is None else f"; the training condition's median is {level(baseline, error, 2)}"
    return f"The threshold on {error.title} is {level(report.header.threshold, error)}{beside}."


def held_text(*reports: Report) -> str:
    """What the word means. Format 1 asked for no evidence."""
    if any(v.status == "held" and v.evidence is None and not v.replayed for r in reports for v in r.verdicts):
        return "Held means not falsified. It does not mean proved."
    return (
        "Held means that no failure was confirmed, and that survival over the conditions drawn is certified above "
        "the claimed probability. It does not mean proved. Intervals are 95%."
    )


def glossary(report: Report) -> dict[str, list[Term]]:
    """The words that this report uses, under their headings."""
    header, words = report.header, report.header.vocabulary
    tallies = [row.tally for row in report.matrix] + [point.tally for ray in report.boundaries for point in ray.curve]
    kinds = {kind for tally in tallies for kind in (tally.failure, *tally.failures, "clipped" * tally.clipped)}
    kinds |= {found.failure for found in report.counterexamples}
    settings = [row.setting.settings for row in report.matrix] + [c.setting.settings for c in report.counterexamples]
    axes = {ray.axis for ray in report.boundaries}.union(*settings, *(v.region or () for v in report.verdicts))
    share = percent(header.probability)
    ours = {"survives": words.survival, "held out": "The axes on which a condition lies outside what training drew."}
    if report.boundaries:
        ours["holds at, fails at"] = f"Levels certified to survive at least, and less than, {share} of the time."
        ours["estimate, halfway"] = f"Where survival crosses {share}, and 50%. Both come with a 95% interval."
        ours["area"] = "Mean survival over the range searched."
        ours["swept"] = "Sampled with a few trials a level, and not certified."
    if any(ray.repeated_to for ray in report.boundaries):
        ours["by construction"] = "Every trial was the same as a training trial, so it could not have failed."
    general = [Term(title=word, meaning=text) for word, text in ours.items()]
    groups = {
        "Trials and measures": [*general, *measures(header).values()],
        "Axes": [term for key, term in words.axes.items() if key in axes],
        "Kinds of failure": [Term(title=kind, meaning=text) for kind, text in words.failures.items() if kind in kinds],
    }
    return {heading: known for heading, terms in groups.items() if (known := [t for t in terms if t.meaning])}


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


def _standing(verdicts: Sequence[Verdict], whole: bool) -> tuple[Standing, str]:
    if failed := next((verdict for verdict in verdicts if verdict.status == "failed"), None):
        return "failed", f"It does not {failed.statement}: {'a saved case ' * failed.replayed}{verdict_text(failed)}."
    if blocked := next((verdict for verdict in verdicts if verdict.status == "blocked"), None):
        return "blocked", f"It was not shown to {blocked.statement}. {blocked.note}"
    if undecided := next((verdict for verdict in verdicts if verdict.status == "undecided"), None):
        return "undecided", f"It was not shown to {undecided.statement}: {verdict_text(undecided)}"
    # Neither one saved case nor a side check that every model gets is evidence of a whole capability.
    claims = [verdict for verdict in verdicts if not verdict.replayed and not (verdict.built_in and verdict.region)]
    if not any(verdict.status == "held" for verdict in claims):
        return ("not applicable", claims[0].note) if claims else ("not tested", "No claim that covers this was run.")
    held = [verdict for verdict in verdicts if verdict.status == "held" and not verdict.replayed]
    tested = [verdict for verdict in held if not by_construction(verdict)]
    weakest = min(
        tested or held, key=lambda verdict: verdict.evidence.interval[0] if verdict.evidence else verdict.trials
    )
    subject = f"{len(held)} claims held. The least certain is the one" if len(held) > 1 else "The claim is"
    sentence = f"{subject} to {weakest.statement}: {verdict_text(weakest).rstrip('.')}."
    return ("held", sentence) if whole else ("partly tested", f"{sentence} Others may not have run.")


def _some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")

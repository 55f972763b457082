"""A model before and after hardening, on rngs that the search and the training never saw."""

from collections.abc import Collection, Iterator

from nca_props.harness import Falsified, Harness
from nca_props.records.domain import Choice
from nca_props.records.plan import Claim
from nca_props.records.verdict import Verdict
from nca_props.report.terminal import text_table
from nca_props.report.wording import bracket_text
from nca_props.search.gate import change
from nca_props.strategies import conditions
from nca_props.tasks.curriculum import topic


def comparison(old: Harness, new: Harness, trained: Collection[str]) -> Iterator[str]:
    """Sections of text, each as soon as it has been measured. `trained` holds axes and geometries."""
    rows = []
    for claim in old.runner.claims():
        before, after = _verdict(old, claim), _verdict(new, claim)
        rows.append([_moved(before, after), claim.statement, before.status, after.status])
    yield _section("Claims", rows)
    if not old.context.profile.sweep_trials:
        return
    for title, inside in (("Boundaries it trained on", True), ("Boundaries held out from hardening", False)):
        rows = []
        for ray in (ray for ray in old.space.rays if (topic(ray) in trained) == inside):
            was, now = old.boundary(ray.name), new.boundary(ray.name)
            moved = change(was, now, old.context.probability).status
            brackets = [bracket_text(each, old.header) for each in (was, now)]
            rows.append([moved.upper() if moved in ("lost", "vanished") else moved, ray.title, *brackets])
        yield _section(title, rows)
    if rows := list(choice_rows(old, new)):
        yield _section("Conditions that have no boundary", rows)


def choice_rows(old: Harness, new: Harness, trials: int = 100) -> Iterator[list[str]]:
    """Survival under each other generator, padding or the like. It has moved if the two 95% intervals lie apart."""
    for axis in old.space.axes.values():
        if isinstance(axis.domain, Choice) and axis.labelled and not (axis.needs or axis.fixed_because):
            for choice in (choice for choice in axis.domain.options if choice != axis.origin):
                was, now = (nca.measure({axis.key: choice}, trials=trials) for nca in (old, new))
                lost, gained = now.interval[1] < was.interval[0], was.interval[1] < now.interval[0]
                moved = (
                    "LOST" if lost else "gained" if gained else "same" if was.survived == now.survived else "unclear"
                )
                yield [moved, f"{axis.title} {choice}", *(f"{each.survived} of {trials}" for each in (was, now))]


def _verdict(nca: Harness, claim: Claim) -> Verdict:
    nca.begin(claim.name)
    try:
        return nca.check(conditions(nca, **claim.region), claim)
    except Falsified as falsified:
        return falsified.verdict


def _moved(before: Verdict, after: Verdict) -> str:
    if "undecided" in (before.status, after.status):
        return "unclear"
    return "same" if before.failed == after.failed else "LOST" if after.failed else "gained"


def _section(title: str, rows: list[list[str]]) -> str:
    gained, lost = (sum(row[0] in words for row in rows) for words in (("gained",), ("LOST", "VANISHED")))
    return f"{title}: {gained} gained, {lost} lost, of {len(rows)}\n" + text_table(
        ["", "", "before", "after"], rows, wrapped=4
    )

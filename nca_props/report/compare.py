"""Which boundaries moved between two reports."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Literal

from nca_props.records.boundary import Boundary
from nca_props.records.report import Change, Report, require_comparable


def changes(old: Report, new: Report, selected_only: bool = False) -> list[Change]:
    """`selected_only` passes over what the new run did not select."""
    require_comparable(old.header, new.header)
    if not old.boundaries:
        return _claim_changes(old, new, selected_only)
    before, now = ({boundary.name: boundary for boundary in report.boundaries} for report in (old, new))
    return [change(before.get(name), now.get(name)) for name in (now if selected_only else before | now)]


def change(old: Boundary | None, new: Boundary | None) -> Change:
    """Ground is lost only where the new bracket fails at a level that the old one certified."""
    either = old or new
    assert either
    status: Literal["lost", "gained", "same", "vanished", "new"]
    note = ""
    if old is None:
        status = "new"
    elif new and _behind(new, old):
        status, note = "lost", new.note if new.status == "blocked" else ""
    elif old.holds_at is not None and (new is None or new.holds_at is None):
        status, note = "vanished", f"held at {old.holds_at:g}, and is now {new.status if new else 'missing'}"
    else:
        status = "gained" if new and _behind(old, new) else "same"
    old_ends, new_ends = ((each.holds_at, each.fails_at) if each else (None, None) for each in (old, new))
    return Change(name=either.name, title=either.title, status=status, old=old_ends, new=new_ends, note=note)


def side_by_side(reports: Sequence[Report]) -> dict[str, Report]:
    """The reports under labels that tell them apart: names, with as many of their folders as that takes."""
    paths = [(*Path(report.header.source).parent.parts, report.header.name) for report in reports]
    labels = []
    for path in paths:
        others = {other for other in paths if other != path}
        depth = next(n for n in count(1) if all(other[-n:] != path[-n:] for other in others))
        labels.append(Path(*path[-depth:]).as_posix())
    numbered = [label if labels.count(label) == 1 else f"{label} ({i})" for i, label in enumerate(labels, 1)]
    return dict(zip(numbered, reports, strict=True))


def _behind(worse: Boundary, better: Boundary) -> bool:
    if better.holds_at is None:
        return False
    if worse.status == "blocked":
        return True
    outward = 1 if better.limit >= better.origin else -1
    return worse.fails_at is not None and outward * worse.fails_at <= outward * better.holds_at


def _claim_changes(old: Report, new: Report, selected_only: bool) -> list[Change]:
    """A quick report has no brackets, so only its claims can be lost."""
    now = {verdict.name: verdict for verdict in new.verdicts if not verdict.replayed}
    found = []
    for before in old.verdicts:
        after = now.get(before.name)
        if before.replayed or (selected_only and not after):
            continue
        same_claim = after if after and after.region == before.region else None
        state = same_claim.status if same_claim else "missing"
        status: Literal["lost", "gained", "same", "vanished"] = "same"
        if before.status == "held" and state != "held":
            status = "lost" if same_claim and same_claim.failed else "vanished"
        elif before.failed and state == "held":
            status = "gained"
        nothing, note = (None, None), f"claim was {before.status}, is {state}"
        found.append(
            Change(name=before.name, title=before.statement, status=status, old=nothing, new=nothing, note=note)
        )
    return found

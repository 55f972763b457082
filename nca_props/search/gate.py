"""What a new report has lost or gained against a baseline, under one budget of false alarms."""

import math
from collections.abc import Iterator
from typing import Any

from nca_props.records.boundary import Boundary
from nca_props.records.finding import Tally
from nca_props.records.profile import PROFILES
from nca_props.records.report import Change, ChangeStatus, Report, require_comparable
from nca_props.records.verdict import Verdict
from nca_props.search.curve import Curve, fit
from nca_props.search.shift import shifts

FALSE_ALARMS = 0.01
"""The chance that an unchanged model loses anything in a whole comparison."""
LEAST_SHARES = 50
"""The budget is split as if so many things were compared, so that selecting tests does not change their results."""
HINT = 0.01
"""Evidence of a loss that is too weak to fail the gate, and too strong to call the curves the same."""
LARGE_LOSS = 1 / 3
"""Curves are the same only if losing this share of the boundary's distance from training would have been seen."""


def against(old: Report, new: Report, source: str = "") -> Report:
    """The new report with its changes. `source` is where the baseline was read from."""
    require_comparable(old.header, new.header)
    before, now = ({boundary.name: boundary for boundary in report.boundaries} for report in (old, new))
    # Where either has no curves, the matrix is all that shows what lies beyond the claims.
    with_rows = not (before and now)
    alpha = FALSE_ALARMS / max(LEAST_SHARES, len(old.verdicts) + len(old.matrix if with_rows else before))
    searched = new.header.profile not in PROFILES or PROFILES[new.header.profile].sweep_trials
    names = [] if not before else before | now if searched and not new.partial else now
    changes = [
        *(change(before.get(name), now.get(name), new.header.probability, alpha) for name in names),
        *_claims(old, new, alpha),
        *(_rows(old, new, alpha) if with_rows else ()),
    ]
    baseline = f"{old.header.name} ({source})" if source else old.header.name
    return new.model_copy(update={"changes": changes, "baseline": baseline})


def change(
    old: Boundary | None, new: Boundary | None, probability: float = 0.9, alpha: float = FALSE_ALARMS / LEAST_SHARES
) -> Change:
    """Compares every trial of the two curves, whether they were bracketed or only swept."""
    either = old or new
    assert either
    old_ends, new_ends = ((each.holds_at, each.fails_at) if each else (None, None) for each in (old, new))

    def found(status: ChangeStatus, note: str = "", **more: Any) -> Change:
        named = {"name": either.name, "title": either.title, "axis": either.axis}
        return Change(**named, status=status, old=old_ends, new=new_ends, note=note, **more)

    if old is None:
        return found("new")
    if new is None or new.status == "not applicable":
        state = new.status if new else "missing"
        return found("vanished" if old.curve else "same", f"was {old.status}, and is now {state}")
    if new.status == "blocked" and old.holds_at is not None:
        return found("lost", new.note, share_lost=1.0)
    if old.status == "blocked" and new.holds_at is not None:
        return found("gained", "was blocked")
    if not (curves := _on_shared_levels(old, new, probability)):
        unmeasured = not (old.curve or new.curve)
        return found("same" if unmeasured else "unclear", f"was {old.status}, and is now {new.status}")
    before, now = curves
    tests = shifts(before, now, alpha := alpha / 3)
    behind = min(test.not_behind for test in tests.values())
    lost = [name for name, test in tests.items() if test.not_behind < alpha]
    gained = [name for name, test in tests.items() if test.not_ahead < alpha]
    detectable = min(test.detectable for test in tests.values())
    levels = before.halfway.levels
    sharp = detectable <= LARGE_LOSS * before.area_mean * abs(levels[-1] - levels[0]) or before.survival.max() < 0.5
    status: ChangeStatus = "lost" if lost else "gained" if gained else "same" if sharp and behind > HINT else "unclear"
    measure = [*lost, *gained, *tests][0]
    return found(
        status,
        measure=measure,
        before=before.estimates[measure],
        now=now.estimates[measure],
        share_lost=round(1 - now.area_mean / max(before.area_mean, 1e-9), 3),
        detectable=float(f"{detectable:.2g}"),
    )


def _on_shared_levels(old: Boundary, new: Boundary, probability: float) -> tuple[Curve, Curve] | None:
    """Both curves over the stretch that both could judge, on every level that either tried."""
    counts = [{p.level: (p.tally.survived, p.tally.trials) for p in ray.judged} for ray in (old, new)]
    if not all(counts):
        return None
    low, high = max(map(min, counts)), min(map(max, counts))
    levels = sorted((level for level in counts[0] | counts[1] if low <= level <= high), key=old.distance)
    if len(levels) < 2:
        return None
    before, now = (fit({level: each.get(level, (0, 0)) for level in levels}, probability, old.log) for each in counts)
    return before, now


def _claims(old: Report, new: Report, alpha: float) -> Iterator[Change]:
    verdicts = {verdict.name: verdict for verdict in new.verdicts if not verdict.replayed}
    # Default claims follow from the pattern and the version of nca-props. Only the user's own can be withdrawn.
    edited = old.header.card.get("claims") != new.header.card.get("claims")
    for before in (verdict for verdict in old.verdicts if not verdict.replayed):
        now = verdicts.get(before.name)
        status: ChangeStatus
        if now and _asks_the_same(before, now):
            status, note = _claim_status(before, now, alpha), f"claim was {before.status}, is {now.status}"
        elif before.status != "held" or (new.partial and not now):
            continue
        else:
            withdrawn = edited or (before.region is None and not now)
            status = "vanished" if withdrawn or (new.missing and not now) else "unclear"
            note = f"claim was held, is {'stated differently' if now else 'missing'}"
        share = 1.0 if status == "lost" else None
        yield Change(kind="claim", name=before.name, title=before.statement, status=status, note=note, share_lost=share)


def _asks_the_same(old: Verdict, new: Verdict) -> bool:
    before, now = (each.model_dump(mode="json", include={"region", "probability"}) for each in (old, new))
    return before == now and old.fingerprint in ("", new.fingerprint)


def _claim_status(old: Verdict, new: Verdict, alpha: float) -> ChangeStatus:
    if old.status == "held" and (new.failed or new.status == "not applicable"):
        return "lost" if new.failed else "vanished"
    if old.failed and new.status == "held":
        return "gained"
    if "undecided" not in (old.status, new.status):
        return "same"
    return "lost" if old.evidence and new.evidence and _fewer(old.evidence, new.evidence) < alpha else "unclear"


def _rows(old: Report, new: Report, alpha: float) -> Iterator[Change]:
    """Only the rows that moved: their few trials are no evidence that one stayed the same."""
    before = {row.setting.text: row.tally for row in old.matrix if row.status == "measured"}
    for row in {row.setting.text: row for row in new.matrix if row.status == "measured"}.values():
        was, now = before.get(row.setting.text), row.tally
        if was and min(lost := _fewer(was, now), _fewer(now, was)) < alpha:
            note = f"{was.survived} of {was.trials} survived before, and {now.survived} of {now.trials} now"
            yield Change(
                kind="row", name=row.label, title=row.label, status="lost" if lost < alpha else "gained", note=note
            )


def _fewer(old: Tally, new: Tally) -> float:
    """The one-sided p of Fisher's exact test that the new trials survive less often."""
    survived = old.survived + new.survived
    ways = (math.comb(new.trials, k) * math.comb(old.trials, survived - k) for k in range(new.survived + 1))
    return sum(ways) / math.comb(old.trials + new.trials, survived)

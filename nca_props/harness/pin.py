"""Turning a report's certified levels into a card's claims."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomlkit

from nca_props.harness import load
from nca_props.harness.header import subject_of
from nca_props.model.card import card_key, card_path, checkpoint_name, read_card
from nca_props.model.subject import BUNDLED, locate
from nca_props.records.errors import InputError
from nca_props.records.report import Header, Report
from nca_props.records.writing import write_files
from nca_props.report.reading import PARTIAL, read_report
from nca_props.report.store import folder_for, is_whole
from nca_props.search.agreement import reconciled

Region = Mapping[str, Any]


class Pinned(NamedTuple):
    card: Path
    claimed: list[str]
    given_up: list[str]
    """What the report does not support."""
    kept: list[str]
    """The card's claims that a pinned one of the same name would have weakened."""


def pin_claims(checkpoint: str, report_path: Path | None, report_dir: Path) -> Pinned:
    """A claim that the card makes is widened or left as it is. All else in the card stays."""
    path = locate(checkpoint)
    if path.parent == BUNDLED:
        raise InputError(f"{checkpoint} is bundled, and its card is not yours to change. Pin a copy of it.")
    report_path = report_path or folder_for(report_dir, checkpoint_name(path), str(path)) / "report.json"
    if not (report_path.exists() or report_path.with_name(PARTIAL).is_dir()):
        raise InputError(f"There is no report at {report_path}. Run nca-props check on {checkpoint} first.")
    report, card = reconciled(read_report(report_path)), card_path(path)
    stated = read_card(card) if card.is_file() else {}
    _require_usable(report, path, stated)

    own = stated.get("claims", {})
    regions, given_up = _supported(report, with_defaults=not own)
    kept = [name for name in regions if name in own and not _widens(regions[name], own[name])]
    regions = {name: region for name, region in regions.items() if name not in kept}

    written = card.read_bytes().decode("utf-8-sig") if card.is_file() else ""
    document = tomlkit.parse(written.replace("\r\n", "\n"))
    claims = document.setdefault(_spelled(document, "claims"), tomlkit.table(is_super_table=True))
    for name, region in regions.items():
        table = claims.setdefault(_spelled(claims, name), {})
        for key, value in region.items():
            table[_spelled(table, key)] = value
    text = tomlkit.dumps(document)
    write_files({Path(os.path.realpath(card)): text.replace("\n", "\r\n") if "\r\n" in written else text})
    return Pinned(card, list(map(_text, regions.values())), given_up, [f"{name}: {_text(own[name])}" for name in kept])


def _supported(report: Report, with_defaults: bool) -> tuple[dict[str, Region], list[str]]:
    """The regions to claim, by name, and what is given up."""
    regions: dict[str, Region] = {card_key(b.name): b.region for b in report.boundaries if b.region}
    # A claim of a higher probability, or about something else than survival, can fail where a pinned one is true.
    verdicts = [v for v in report.verdicts if v.probability <= report.header.probability and not v.predicate]
    # A card's claims replace the defaults, so those that held are written out too.
    defaults = [v for v in verdicts if with_defaults and v.region and not (v.replayed or v.built_in)]
    regions = {v.name: v.region or {} for v in defaults if v.status == "held"} | regions
    lost = [v for v in defaults if v.status not in ("held", "not applicable")]

    failing: list[Region] = [v.region for v in (*lost, *(v for v in verdicts if v.failed)) if v.region is not None]
    found = [v.counterexample for v in verdicts if v.failed] + [b.counterexample for b in report.boundaries]
    failing += [each.setting.settings for each in found if each]
    refuted = [name for name, region in regions.items() if any(_covers(region, part) for part in failing)]
    given_up = [v.statement for v in lost] + [_text(regions.pop(name)) for name in refuted]
    return regions, given_up


def _require_usable(report: Report, checkpoint: Path, stated: Mapping[str, Any]) -> None:
    header = report.header
    if subject_of(header, checkpoint).checkpoint_hash != header.hashes["checkpoint"]:
        raise InputError(f"The report was made from other weights than {checkpoint}. Run nca-props check again.")
    if changed := _changed_since(header, checkpoint, stated):
        raise InputError(f"The report was made under another {changed[0]} than the card's. Run nca-props check again.")
    if not is_whole(report):
        raise InputError("The report is partial or incomplete, so pinning it would drop claims. Run a full check.")
    if not any(boundary.region for boundary in report.boundaries):
        raise InputError(f"The report ({header.profile} profile) certifies no boundary, so there is nothing to pin.")


def _changed_since(header: Header, checkpoint: Path, stated: Mapping[str, Any]) -> list[str]:
    if header.module or ("target" in header.hashes and "target" not in stated):
        # The model needs code or a target that pin is not given, so only what the card states can be compared.
        both = (stated.keys() & header.definitions.keys() & header.card.keys()) - {"target"}
        return sorted(
            k for k in both if not (_within(stated[k], header.card[k]) and _within(header.card[k], stated[k]))
        )
    now = load(checkpoint).header
    before, after = ({**each.card, "claims": None, "training": None, **each.definitions} for each in (header, now))
    return [key for key in before if key in after and _numbers(before[key]) != _numbers(after[key])]


def _widens(new: Region, old: Region) -> bool:
    return new.keys() == old.keys() and _covers(new, old)


def _covers(outer: Region, inner: Region) -> bool:
    return all(key in outer and _within(given, outer[key]) for key, given in inner.items())


def _within(inner: Any, outer: Any) -> bool:
    """Each is a value, the two ends or corners of a range, or a list of choices."""
    values, ends = ([*map(_numbers, each if isinstance(each, list) else [each])] for each in (inner, outer))
    if any(isinstance(each, str) for each in (*values, *ends)):
        return set(values) <= set(ends)
    points = np.array(np.broadcast_arrays(*ends, *values))
    box = points[: len(ends)]
    return bool(((box.min(axis=0) <= points) & (points <= box.max(axis=0))).all())


def _numbers(value: Any) -> tuple[float, ...] | str:
    """The coordinates in 0.2, "0,-12", "64x80" or [64, 80]. Anything else is a word."""
    text = str(value).lower().strip("[]() ")
    try:
        return tuple(map(float, re.split("[,x]", text)))
    except ValueError:
        return text


def _text(region: Region) -> str:
    return ", ".join(f"{key} = {tomlkit.item(value).as_string()}" for key, value in region.items())


def _spelled(table: Any, key: str) -> str:
    """The key as the card already spells it, since cards ignore letter case and dashes."""
    return next((str(each) for each in table if card_key(each) == key), key)

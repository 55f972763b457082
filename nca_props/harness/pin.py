"""Turning a report's certified levels into a card's claims."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from nca_props.harness.header import subject_of
from nca_props.model.card import card_key, card_path, read_card
from nca_props.model.subject import BUNDLED, locate
from nca_props.records.errors import InputError
from nca_props.records.report import Report
from nca_props.records.writing import write_files
from nca_props.report.reading import read_report
from nca_props.report.store import folder_for


def pin_claims(checkpoint: str, report_path: Path | None, report_dir: Path) -> tuple[Path, list[str], list[str]]:
    """Returns the card, what is now claimed, and which default claims that gives up. All else in the card stays."""
    path = locate(checkpoint)
    if path.parent == BUNDLED:
        raise InputError(f"{checkpoint} is bundled, and its card is not yours to change. Pin a copy of it.")
    report_path = report_path or folder_for(report_dir, path.stem, str(path)) / "report.json"
    if not report_path.exists():
        raise InputError(f"There is no report at {report_path}. Run nca-props check on {checkpoint} first.")
    report, card = read_report(report_path), card_path(path)
    _require_usable(report, path)

    stated = read_card(card) if card.is_file() else {}
    written = card.read_bytes().decode("utf-8-sig") if card.is_file() else ""
    document = tomlkit.parse(written.replace("\r\n", "\n"))
    regions = {card_key(b.name): b.region for b in report.boundaries if b.region}
    dropped = []
    if not stated.get("claims"):
        # A card's claims replace the defaults, so those that held are written out too.
        defaults = [verdict for verdict in report.verdicts if not (verdict.replayed or verdict.built_in)]
        regions = {v.name: v.region for v in defaults if v.region and v.status == "held"} | regions
        dropped = [verdict.statement for verdict in defaults if verdict.failed]
    claims = document.setdefault(_spelled(document, "claims"), tomlkit.table(is_super_table=True))
    for name, region in regions.items():
        table = claims.setdefault(_spelled(claims, name), {})
        for key, value in region.items():
            table[_spelled(table, key)] = value
    text = tomlkit.dumps(document)
    write_files({Path(os.path.realpath(card)): text.replace("\n", "\r\n") if "\r\n" in written else text})
    lines = [
        ", ".join(f"{key} = {tomlkit.item(value).as_string()}" for key, value in r.items()) for r in regions.values()
    ]
    return card, lines, dropped


def _require_usable(report: Report, checkpoint: Path) -> None:
    if subject_of(report.header, checkpoint).checkpoint_hash != report.header.hashes["checkpoint"]:
        raise InputError(f"The report was made from other weights than {checkpoint}. Run nca-props check again.")
    if report.partial or report.missing:
        raise InputError("The report is partial or incomplete, so pinning it would drop claims. Run a full check.")
    if not any(boundary.region for boundary in report.boundaries):
        raise InputError(
            f"The report ({report.header.profile} profile) certifies no boundary, so there is nothing to pin."
        )


def _spelled(table: Any, key: str) -> str:
    """The key as the card already spells it, since cards ignore letter case and dashes."""
    return next((str(each) for each in table if card_key(each) == key), key)

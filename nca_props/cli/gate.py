"""`nca-props compare` and `nca-props pin`: holding the next training run to this one's results."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nca_props.cli.options import Checkpoint

Stored = Annotated[Path, typer.Argument(help="A report.json, or the folder that holds one.")]


def compare(
    old: Stored,
    new: Stored,
    report_dir: Annotated[Path, typer.Option(help="Where to write comparison.html.")] = Path("reports"),
) -> None:
    """Show which claims and boundaries moved. Exits with 1 if one lost ground, and 3 if one vanished."""
    from nca_props.report import terminal
    from nca_props.report.files import comparison_files
    from nca_props.report.ownership import write_ours
    from nca_props.report.reading import read_report
    from nca_props.report.store import page_links
    from nca_props.report.wording import shown_path
    from nca_props.search.gate import against

    before = read_report(old)
    now = against(before, read_report(new), str(old))
    write_ours(report_dir, comparison_files([before, now], page_links(report_dir, [old, new])))
    parts = [terminal.comparison([before, now]), terminal.against_baseline(now), terminal.gaps(now)]
    print(*filter(None, parts), f"Report: {shown_path(report_dir / 'comparison.html')}", sep="\n\n")
    sys.exit(now.gate_exit_code)


def pin(
    checkpoint: Checkpoint,
    report: Annotated[Path | None, typer.Option(help="The report to read, if not the checkpoint's latest.")] = None,
    report_dir: Annotated[Path | None, typer.Option(help="The folder that holds the reports.")] = None,
) -> None:
    """Write what a report certified into the checkpoint's card, as claims."""
    from nca_props.cli.project import project_settings
    from nca_props.harness.pin import pin_claims

    pinned = pin_claims(checkpoint, report, report_dir or Path(project_settings()[1].get("report_dir", "reports")))
    print(f"Pinned {len(pinned.claimed)} claims in {pinned.card}:", *pinned.claimed, sep="\n  ")
    if pinned.given_up:
        print("Not claimed, as the report does not support it:", *pinned.given_up, sep="\n  ")
    if pinned.kept:
        print("Kept as the card has it. To claim less, delete it and pin again:", *pinned.kept, sep="\n  ")

"""`nca-props check`: a thin call of pytest."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nca_props.cli.options import Module, Target, Task, Version


def check(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CHECKPOINT]... [PYTEST OPTIONS]", help="Paths, globs or bundled names."),
    ] = None,
    target: Target = None,
    module: Module = None,
    task: Task = None,
    profile: Annotated[str | None, typer.Option(help="quick, default or thorough.")] = None,
    report_dir: Annotated[Path | None, typer.Option(help="The folder that holds the reports.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier report to hold this one against.")] = None,
    rng: Annotated[int | None, typer.Option(help="The integer behind all randomness.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda.")] = None,
    version: Version = False,
) -> None:
    """Test a checkpoint's claims, map its boundaries, and write the report."""
    from nca_props.cli.checking import run_check

    settings = {
        "target": target, "module": module, "task": task, "profile": profile,
        "report_dir": report_dir, "baseline": baseline, "rng": rng, "device": device,
    }  # fmt: skip
    sys.exit(run_check(words or [], **settings).exit_code)

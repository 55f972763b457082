"""`nca-props study`: whether one method is more robust than another, over several training runs of each."""

from pathlib import Path
from typing import Annotated

import typer

from nca_props.cli.options import INCOMPLETE, Module, Target, Task


def study(
    words: Annotated[list[str], typer.Argument(metavar="NAME=GLOB...", help="A method's checkpoints or reports.")],
    boundary: Annotated[list[str] | None, typer.Option(help="Only these, such as noise-above. Can repeat.")] = None,
    target: Target = None,
    module: Module = None,
    task: Task = None,
    profile: Annotated[str | None, typer.Option(help="default or thorough.")] = None,
    folder: Annotated[Path | None, typer.Option("--report-dir", help="Where the reports and the study go.")] = None,
) -> None:
    """Compare methods, each over several training runs."""
    from nca_props.cli.studying import study

    methods: dict[str, list[str]] = {}
    name = ""
    for word in words:  # What a shell has expanded follows its method's name as separate words.
        name, glob = word.split("=", 1) if "=" in word and not Path(word).exists() else (name, word)
        methods.setdefault(name, []).extend(filter(None, [glob]))
    found = study(methods, boundary or (), target=target, module=module, task=task, profile=profile, report_dir=folder)
    findings = (": ".join(filter(None, each)) for each in found.findings)
    print("", *found.cautions, *findings, f"Study: {found.folder / 'study.html'}", sep="\n")
    raise typer.Exit(INCOMPLETE if found.missing else 0)

"""The arguments and exit codes that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

BAD_INPUT, INCOMPLETE = 2, 3


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"nca-props {version('nca-props')}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")]
Checkpoint = Annotated[str, typer.Argument(help="A path, or a bundled name such as snail-regenerate.")]
Target = Annotated[Path | None, typer.Option(help="The target image, if the card names none.")]
Module = Annotated[str | None, typer.Option(metavar="PKG.MOD:NAME", help="Your own nn.Module class or step function.")]
Task = Annotated[str | None, typer.Option(metavar="PKG.MOD:NAME", help="Your own nca_props.Task.")]
Device = Annotated[str, typer.Option(help="cpu or cuda.")]
Rng = Annotated[int, typer.Option(help="The integer behind all randomness.")]

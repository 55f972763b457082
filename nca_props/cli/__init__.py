"""The `nca-props` command. Each command imports the library only when it runs, so that --help answers at once."""

import io
import os
import sys
import traceback

import typer

from nca_props.cli import check, draw, gate, init, maze, train, trials
from nca_props.cli.options import BAD_INPUT, INCOMPLETE, Version
from nca_props.records.errors import InputError

app = typer.Typer(
    cls=maze.WithMazeForms,
    help="Find where a neural cellular automaton stops working.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(check.check)
app.command(context_settings={"allow_extra_args": True})(trials.run)
app.command()(init.init)
app.command()(trials.replay)
app.command()(gate.compare)
app.command()(gate.pin)
app.command()(draw.draw)
app.command()(train.train)
app.command()(train.harden)
app.command("train maze")(maze.train)
app.command("harden maze")(maze.harden)


@app.callback()
def _common(version: Version = False) -> None:
    # Idle OpenMP threads spin by default, which on a busy machine takes the cores from those that have work.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def main() -> None:
    """Exit code 1 means that a claim failed, so nothing else may end with it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except BaseException as error:
        # Typer exits with 1 for a closed pipe and for an abort, and so does Python for sys.exit("text").
        meant = isinstance(error, SystemExit) and not isinstance(error.__context__, OSError | typer.Abort)
        if meant and isinstance(getattr(error, "code", 0), int | None):
            raise
        traceback.print_exc()
        sys.exit(INCOMPLETE)

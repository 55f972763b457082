"""The `nca-props` command. Each command imports the library only when it runs, so that --help answers at once."""

import io
import os
import sys
import traceback

import typer

from nca_props.cli import check, draw, gate, init, study, train, trials
from nca_props.cli.options import BAD_INPUT, INCOMPLETE, Version
from nca_props.records.errors import InputError

app = typer.Typer(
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
app.command()(study.study)
app.command()(gate.pin)
app.command()(draw.draw)
app.command()(train.train)
app.command()(train.harden)


@app.callback()
def _common(version: Version = False) -> None:
    # Idle OpenMP threads spin by default, which on a busy machine takes the cores from those that have work.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def main() -> None:
    """Exit codes 0 and 1 are verdicts, so no crash may end with either."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except BaseException as error:
        if _is_our_exit(error):
            raise
        traceback.print_exc()
        sys.exit(INCOMPLETE)


def _is_our_exit(error: BaseException) -> bool:
    """A user's script may exit as it is imported, and Typer exits with 1 for a closed pipe and for an abort."""
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    ours = frame.f_globals.get("__name__", "").startswith(("nca_props.", "typer", "click"))
    return isinstance(error, SystemExit) and ours and not isinstance(error.__context__, OSError | typer.Abort)

"""The `nca-props` command. Each command imports the library only when it runs, so that --help answers at once."""

import sys

import typer

from nca_props.cli import check, draw, gate, init, maze, train, trials
from nca_props.cli.options import BAD_INPUT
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


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)

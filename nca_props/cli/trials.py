"""`nca-props run` and `nca-props replay`: trials outside pytest."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from nca_props.cli.options import Checkpoint, Device, Module, Rng, Target
from nca_props.records.errors import InputError

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def run(
    context: typer.Context,
    checkpoint: Checkpoint,
    target: Target = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE ...", help="The condition, such as noise=0.05.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000_000)] = 32,
    rng: Rng = 0,
    module: Module = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Measure survival under one condition."""
    from rich.console import Console
    from rich.progress import track

    from nca_props import Custom, load
    from nca_props.report import terminal
    from nca_props.search.tally import Tallier

    # Only the first pair after --set reaches the option. The others arrive as arguments, perhaps before the checkpoint.
    words = [checkpoint, *context.args]
    named = next((word for word in words if "=" not in word or Path(word).exists()), checkpoint)
    words.remove(named)
    pairs = _pairs([*(settings or []), *words])
    nca = load(named, target, Custom(module=module), rng=rng, device=device)
    condition = nca.condition(pairs)
    _say(terminal.notes(nca.subject.notes))
    nca.warm_up(condition)

    tallier, size, console = Tallier(), max(nca.runner.batch, 16), Console(stderr=True)
    started = time.perf_counter()
    for first in track(
        range(0, trials, size), "trials", console=console, transient=True, disable=not console.is_terminal
    ):
        nca.tally(condition, range(first, min(first + size, trials)), tallier)
    seconds = time.perf_counter() - started

    tally, setting = tallier.tally(), nca.space.setting(condition)
    result = {
        "checkpoint": nca.subject.name, **setting.model_dump(), "rng": rng,
        "trials": tally.trials, "survived": tally.survived, "interval": tally.interval, "clipped": tally.clipped,
        "median_error": tally.error, "median_final_loss": tally.measures.get("final_loss"), "median_recovery_time": tally.measures.get("recovery_time"),
        "failure": tally.failure, "threshold": nca.runner.threshold, "engine": nca.runner.engine_name, "seconds": seconds,
    }  # fmt: skip
    print(json.dumps(result) if as_json else terminal.measurement(nca.header, setting, tally, seconds))


def replay(
    counterexample: Annotated[Path, typer.Argument(help="A file from a report's counterexamples folder.")],
    checkpoint: Annotated[str | None, typer.Option(help="Try these weights, or find the old ones here.")] = None,
    module: Module = None,
    gif: Annotated[Path | None, typer.Option(help="Save the trial as an animation.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a saved counterexample again. Exits with 1 if it still fails, and 0 if it does not."""
    from nca_props import Custom, Harness
    from nca_props.harness.header import subject_of
    from nca_props.records.condition import Case
    from nca_props.records.writing import write_files
    from nca_props.report import terminal
    from nca_props.report.reading import read_counterexample
    from nca_props.search.tally import tally

    saved = read_counterexample(counterexample)
    custom, found = Custom(module=module), saved.counterexample
    if saved.header.module and not (
        module and saved.header.module.startswith("module ") and ", " not in saved.header.module
    ):
        raise InputError(
            f"{counterexample} was found with your own code ({saved.header.module}), which a file never imports. "
            "Give a module with --module. For other code, run pytest again, or give nca.run the settings and rng."
        )
    nca = Harness(subject_of(saved.header, checkpoint), custom)
    case = Case(nca.condition(found.setting.settings), found.rng)
    outcome = nca.run(case.condition, rng=case.rng)
    failure, error = None if outcome.holds else outcome.failure or "clipped", tally([outcome]).error
    if gif:
        from nca_props.report.gif import as_gif

        write_files({gif: as_gif(nca.runner.film(case))})
    result = {
        **found.setting.model_dump(),
        "rng": case.rng,
        "survived": outcome.survived,
        "failure": failure,
        "error": error,
    }
    print(json.dumps(result) if as_json else terminal.replayed(nca.header, found, failure, error))
    sys.exit(0 if outcome.holds else 1)


def _pairs(words: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in (pair for word in words for pair in word.split()):
        key, equals, value = pair.partition("=")
        key = key.replace("-", "_")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE pairs, and {pair} is not one.")
        if pairs.setdefault(key, value) != value:
            raise InputError(f"{key} is set twice, to {pairs[key]} and to {value}.")
    return pairs


def _say(text: str) -> None:
    if text:
        print(text, file=sys.stderr)

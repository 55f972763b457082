"""`nca-props run` and `nca-props replay`: trials outside pytest."""

import json
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca_props.cli.options import Device, Module, Rng, Target, Task
from nca_props.records.condition import Case
from nca_props.records.errors import InputError
from nca_props.records.writing import write_files

if TYPE_CHECKING:
    from nca_props import Harness

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def run(
    context: typer.Context,
    checkpoint: Annotated[
        str | None, typer.Argument(help="A path or a bundled name. A --module that has no weights needs none.")
    ] = None,
    target: Target = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE ...", help="The condition, such as noise=0.05.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000_000)] = 32,
    rng: Rng = 0,
    module: Module = None,
    task: Task = None,
    device: Device = "cpu",
    gif: Annotated[
        Path | None, typer.Option(help="Save an animation of a failing trial, or else of the first.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure survival under one condition."""
    from rich.console import Console
    from rich.progress import track

    from nca_props import Custom, load
    from nca_props.report import terminal
    from nca_props.search.tally import Tallier

    # Only the first pair after --set reaches the option. The others arrive as arguments, perhaps before the checkpoint.
    words = [checkpoint, *context.args] if checkpoint else []
    if named := next((word for word in words if "=" not in word or Path(word).exists()), None):
        words.remove(named)
    elif not module:
        raise InputError("Name a checkpoint, or a bundled model such as snail-regenerate.")
    pairs = _pairs([*(settings or []), *words])
    nca = load(named, target, Custom(module=module, task=task), rng=rng, device=device)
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
    measures = {**nca.runner.task.measures, **tally.measures}
    result = {
        "checkpoint": nca.subject.name, **setting.model_dump(), "rng": rng,
        "trials": tally.trials, "survived": tally.survived, "interval": tally.interval, "clipped": tally.clipped,
        "median_error": tally.error,
        **{f"median_{name}": tally.measures.get(name) for name in measures if name != "error"},
        "failure": tally.failure, "failures": tally.failures, "threshold": nca.runner.threshold,
        "engine": nca.runner.engine_name, "seconds": seconds,
    }  # fmt: skip
    if gif:
        rngs = (nca.context.rng_for("measure", number) for number in range(trials))
        shown = next(each for each in rngs if tally.survived == trials or not nca.run(condition, rng=each).survived)
        _save_film(nca, Case(condition, shown), gif)
        _say(f"Wrote {gif}, which shows the trial with rng {shown}.")
    print(json.dumps(result) if as_json else terminal.measurement(nca.header, setting, tally, seconds))


def replay(
    counterexample: Annotated[Path, typer.Argument(help="A file from a report's counterexamples folder.")],
    checkpoint: Annotated[str | None, typer.Option(help="Try these weights, or find the old ones here.")] = None,
    module: Module = None,
    task: Task = None,
    gif: Annotated[Path | None, typer.Option(help="Save the trial as an animation.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a saved counterexample again. Exits with 1 if it still fails, and 0 if it does not."""
    from nca_props import Custom, Harness
    from nca_props.harness.header import subject_of
    from nca_props.report import terminal
    from nca_props.report.reading import read_counterexample
    from nca_props.search.tally import tally

    saved = read_counterexample(counterexample)
    custom, found = Custom(module=module, task=task), saved.counterexample
    if saved.claim and saved.claim.predicate:
        raise InputError(
            f"{counterexample} was found by your own check in {saved.claim.predicate}, which a file never imports. "
            "Run that test again: it replays this case first."
        )
    roles = set(re.findall(r"(?:^|, )(task|module|score|seed|wound|axis) ", saved.header.module or ""))
    if roles - {role for role in ("task", "module") if getattr(custom, role)}:
        raise InputError(
            f"{counterexample} was found with your own code ({saved.header.module}), which a file never imports. "
            "Name it with --module and --task. For other code, run pytest again, or give nca.run the settings and rng."
        )
    if module and "module" not in roles:
        raise InputError(f"{counterexample} was found without a module. To test yours, use nca-props run or check.")
    nca = Harness(subject_of(saved.header, checkpoint, module), custom)
    case = Case(nca.condition(found.setting.settings), found.rng)
    outcome = nca.run(case.condition, rng=case.rng)
    failure, error = None if outcome.holds else outcome.failure or "clipped", tally([outcome]).error
    if gif:
        _save_film(nca, case, gif)
    result = {
        **found.setting.model_dump(),
        "rng": case.rng,
        "survived": outcome.survived,
        "failure": failure,
        "error": error,
    }
    print(json.dumps(result) if as_json else terminal.replayed(nca.header, found, failure, error, outcome.breach))
    sys.exit(0 if outcome.holds else 1)


def _save_film(nca: "Harness", case: Case, path: Path) -> None:
    from nca_props.report.gif import as_gif

    if path.suffix.lower() != ".gif":
        raise InputError(f"--gif {path} does not end in .gif, and could replace a file of another kind.")
    write_files({path: as_gif(nca.runner.film(case))})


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

"""`train` and `harden`."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca_props.cli.options import INCOMPLETE, Checkpoint, Device, Rng, Target
from nca_props.records.errors import InputError

if TYPE_CHECKING:
    from nca_props.tasks.training import Run

SECONDS_BETWEEN_LINES = 10

Out = Annotated[Path | None, typer.Option(help="The .safetensors file to write. Its card and snapshots go beside it.")]
LearningRate = Annotated[float, typer.Option(min=1e-9, max=1, help="Adam's first rate. It falls twice.")]
Snapshots = Annotated[int, typer.Option(min=1, help="How many checkpoints to write, evenly spaced, with the last.")]


def train(
    context: typer.Context,
    target: Annotated[str, typer.Argument(help="The image to grow, with a transparent background, or the word maze.")],
    regime: Annotated[str, typer.Option(help="For an image: grow, persist or regenerate.")] = "regenerate",
    size: Annotated[
        str | None, typer.Option(help="Cells along the image's longer side, or inside a maze: 16 (default) or 12x20.")
    ] = None,
    generator: Annotated[str, typer.Option(help="For mazes: random, backtracker, caves or rooms.")] = "random",
    wall_density: Annotated[float, typer.Option(help="For random mazes and caves.")] = 0.5,
    steps: Annotated[int, typer.Option(help="For mazes: the step budget.")] = 64,
    channels: Annotated[int, typer.Option(min=1, max=512, help="For mazes: of the state.")] = 32,
    out: Out = None,
    updates: Annotated[
        int | None, typer.Option(min=1, help="How many batches to learn from: 8000 for an image, 6000 for mazes.")
    ] = None,
    learning_rate: LearningRate = 2e-3,
    snapshots: Snapshots = 4,
    rng: Rng = 0,
    device: Device = "cpu",
) -> None:
    """Train a model to grow an image, or to solve mazes. After an interruption, the same command resumes."""
    from nca_props.tasks.growth.training.regimes import train_growth
    from nca_props.tasks.maze.generators import WITH_DENSITY
    from nca_props.tasks.maze.training import train_maze

    if target == "maze":
        refuse_given(context, "mazes", "regime")
        if device != "cpu":
            refuse_given(context, "mazes", "device")
        if generator.lower() not in WITH_DENSITY:
            refuse_given(context, f"the {generator} generator", "wall_density")
        settings = {"size": size or "16", "generator": generator, "wall_density": wall_density, "steps": steps}
        run = planned(out or Path("maze.safetensors"), updates or 6000, rng, learning_rate, snapshots)
        start = partial(train_maze, run, settings, channels)
    else:
        refuse_given(context, "an image", "generator", "wall_density", "steps", "channels")
        if size is not None and not size.isdecimal():
            raise InputError(f"--size {size} is not a whole number of cells for the image's longer side.")
        image = Path(target)
        run = planned(out or Path(f"{image.stem}-{regime}.safetensors"), updates or 8000, rng, learning_rate, snapshots)
        start = partial(train_growth, image, regime, int(size) if size else None, run, device)
    with progress(run) as watch:
        start(watch)


def harden(
    context: typer.Context,
    checkpoint: Checkpoint,
    target: Target = None,
    hold_out: Annotated[
        list[str] | None, typer.Option(help="An axis or a wound geometry to keep out of training. Can repeat.")
    ] = None,
    uniform: Annotated[bool, typer.Option("--uniform", help="A control: random conditions, not failures.")] = False,
    evolve: Annotated[bool, typer.Option(help="For mazes: --no-evolve is a control, with training mazes only.")] = True,
    out: Out = None,
    updates: Annotated[
        int | None, typer.Option(min=1, help="How many batches to learn from: 1000 for growth, 500 for mazes.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="How often to search for failures.")] = 4,
    learning_rate: LearningRate = 1e-3,
    snapshots: Snapshots = 1,
    profile: Annotated[str, typer.Option(help="Of the final comparison: quick, default or thorough.")] = "default",
    rng: Rng = 0,
    device: Device = "cpu",
) -> None:
    """Fine-tune a model on its own failures, write it as a new checkpoint, and compare the two."""
    from nca_props.hardening import rounds as hardening
    from nca_props.hardening.comparison import comparison
    from nca_props.harness import load
    from nca_props.report.terminal import notes

    old = load(checkpoint, target, profile=profile, rng=rng, device=device)
    task = old.subject.card["task"]
    if task != "maze":
        refuse_given(context, f"a {task} model", "evolve")
    elif device != "cpu":
        refuse_given(context, "a maze model", "device")
    if not evolve:
        refuse_given(context, "a run with --no-evolve", "hold_out", "uniform", "rounds")
    if old.subject.notes:
        print(notes(old.subject.notes))
    updates = updates or (500 if task == "maze" else 1000)
    run = planned(out or Path(f"{old.subject.name}-hardened.safetensors"), updates, rng, learning_rate, snapshots)
    method = hardening.Method(rounds, hold_out or (), uniform, evolve, device)
    with progress(run) as watch:
        trained = hardening.harden(old, target, run, method, watch)
    for section in comparison(old, load(run.out, profile=profile, rng=rng, device=device), trained):
        print(f"\n{section}", flush=True)


def refuse_given(context: typer.Context, subject: str, *names: str) -> None:
    """These options would have no effect. Even at its default, one that was typed is refused."""
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source and source.name != "DEFAULT":
            flags = " or ".join(option.opts + option.secondary_opts)
            raise InputError(f"{flags} does not apply to {subject}. Leave it out.")


def planned(out: Path, updates: int, rng: int, learning_rate: float, snapshots: int) -> "Run":
    from nca_props.tasks.training import Run

    return Run(out, updates, rng, learning_rate, snapshots, shlex.join(["nca-props", *sys.argv[1:]]))


@contextmanager
def progress(run: "Run") -> Iterator[Callable[[int, float], None]]:
    """Gives the watcher that prints a run's progress, and says how the run ended."""
    from nca_props.tasks.training import TrainingFailed

    losses: list[float] = []
    first, began, shown = 0, 0.0, 0.0

    def watch(done: int, loss: float) -> None:
        nonlocal first, began, shown
        now = time.monotonic()
        losses.append(loss)
        if not first:
            first, began = done, now
        if done in (first, run.updates) or now - shown >= SECONDS_BETWEEN_LINES:
            minutes = (run.updates - done) * (now - began) / max(done - first, 1) / 60
            note = f"{minutes:.1f} min left" if done > first else "resumed" if first > 1 else ""
            print(
                f"update {done:,} of {run.updates:,}  loss {sum(losses) / len(losses):.2e}  {note}".strip(), flush=True
            )
            losses.clear()
            shown = now

    try:
        yield watch
    except TrainingFailed as failure:
        print(f"error: {failure}", file=sys.stderr)
        raise typer.Exit(INCOMPLETE) from None
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        raise typer.Exit(INCOMPLETE) from None
    print(f"Wrote {run.out}. Test it with: {shlex.join(['nca-props', 'check', str(run.out.absolute())])}")

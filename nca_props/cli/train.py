"""`train` and `harden`."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca_props.cli.options import INCOMPLETE, Checkpoint, Device, Rng, Target

if TYPE_CHECKING:
    from nca_props.tasks.training import Run

SECONDS_BETWEEN_LINES = 10

Out = Annotated[Path | None, typer.Option(help="The .safetensors file to write. Its card and snapshots go beside it.")]
Updates = Annotated[int, typer.Option(min=1, help="How many batches to learn from.")]
LearningRate = Annotated[float, typer.Option(min=1e-9, max=1, help="Adam's first rate. It falls twice.")]
Snapshots = Annotated[int, typer.Option(min=1, help="How many checkpoints to write, evenly spaced, with the last.")]


def train(
    target: Annotated[Path, typer.Argument(help="The image to grow, with a transparent background.")],
    regime: Annotated[str, typer.Option(help="grow, persist or regenerate.")] = "regenerate",
    size: Annotated[int | None, typer.Option(help="Scale the target's longer side to this many cells.")] = None,
    out: Out = None,
    updates: Updates = 8000,
    learning_rate: LearningRate = 2e-3,
    snapshots: Snapshots = 4,
    rng: Rng = 0,
    device: Device = "cpu",
) -> None:
    """Train a model from scratch. After an interruption, the same command resumes."""
    from nca_props.tasks.growth.training.regimes import train_growth

    run = planned(out or Path(f"{target.stem}-{regime}.safetensors"), updates, rng, learning_rate, snapshots)
    with progress(run) as watch:
        train_growth(target, regime, size, run, device, watch)


def harden(
    checkpoint: Checkpoint,
    target: Target = None,
    hold_out: Annotated[
        list[str] | None, typer.Option(help="An axis or a wound geometry to keep out of training. Can repeat.")
    ] = None,
    uniform: Annotated[bool, typer.Option("--uniform", help="The control: random conditions, not failures.")] = False,
    out: Out = None,
    updates: Updates = 1000,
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
    if old.subject.notes:
        print(notes(old.subject.notes))
    run = planned(out or Path(f"{old.subject.name}-hardened.safetensors"), updates, rng, learning_rate, snapshots)
    with progress(run) as watch:
        trained = hardening.harden(old, target, run, hardening.Plan(rounds, hold_out or (), uniform, device), watch)
    for section in comparison(old, load(run.out, profile=profile, rng=rng, device=device), trained):
        print(f"\n{section}", flush=True)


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

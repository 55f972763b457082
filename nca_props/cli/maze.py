"""The maze forms of `train` and `harden`, which take other options than the growth forms."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from nca_props.cli.options import Rng
from nca_props.cli.train import LearningRate, Out, Snapshots, Updates, planned, progress
from nca_props.records.errors import InputError

Evolve = Annotated[bool, typer.Option(help="Evolve the training mazes toward those that the model gets wrong.")]


class WithMazeForms(TyperGroup):
    """Sends `train maze`, and `harden` of a checkpoint whose card says maze, to the commands below."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        command, *rest = args
        if command in ("train", "harden") and rest[:1] == ["maze"]:
            args = [f"{command} maze", *rest[1:]]
        elif command == "harden" and any(_is_maze_model(word) for word in rest if not word.startswith("-")):
            args = ["harden maze", *rest]
        return super().resolve_command(ctx, args)


def train(
    size: Annotated[str, typer.Option(help="Cells inside the ring of walls, such as 16 or 12x20.")] = "16",
    generator: Annotated[str, typer.Option(help="random, backtracker, caves or rooms.")] = "random",
    wall_density: Annotated[float, typer.Option(help="For the random and caves generators.")] = 0.5,
    steps: Annotated[int, typer.Option(help="The step budget.")] = 64,
    channels: Annotated[int, typer.Option(min=1, max=512, help="Of the state.")] = 32,
    evolve: Evolve = False,
    out: Out = None,
    updates: Updates = 6000,
    learning_rate: LearningRate = 2e-3,
    snapshots: Snapshots = 4,
    rng: Rng = 0,
) -> None:
    """Train a model to mark the shortest paths through mazes."""
    from nca_props.tasks.maze.training import train_new

    settings = {"size": size, "generator": generator, "wall_density": wall_density, "steps": steps}
    run = planned(out or Path("maze.safetensors"), updates, rng, learning_rate, snapshots)
    with progress(run) as watch:
        train_new(run, settings, channels, evolve, watch)


def harden(
    checkpoint: Annotated[str, typer.Argument(help="A path, or a bundled name such as maze-learned.")],
    evolve: Evolve = True,
    out: Out = None,
    updates: Updates = 2000,
    learning_rate: LearningRate = 1e-3,
    snapshots: Snapshots = 1,
    rng: Rng = 0,
) -> None:
    """Train a maze model on, against mazes that evolve to beat it."""
    from nca_props.tasks.maze.training import train_on
    from nca_props.tasks.registry import load_subject, start_runner

    if not _is_maze_model(checkpoint):
        raise InputError(f'{checkpoint} is not a checkpoint whose card says task = "maze".')
    subject = load_subject(checkpoint)
    start_runner(subject)
    run = planned(out or Path(f"{subject.name}-hardened.safetensors"), updates, rng, learning_rate, snapshots)
    with progress(run) as watch:
        train_on(run, subject, evolve, watch)


def _is_maze_model(word: str) -> bool:
    from nca_props.model.card import card_path, read_card
    from nca_props.model.subject import locate

    try:
        return str(read_card(card_path(locate(word))).get("task")).lower() == "maze"
    except InputError:
        return False

"""Training a path-mask rule on the mazes that its card describes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_props.model.arrays import Tensors
from nca_props.model.rule import Layer
from nca_props.records.condition import derive_rng
from nca_props.records.errors import InputError
from nca_props.tasks.maze.card import SIZE, MazeCard
from nca_props.tasks.maze.generators import Distribution
from nca_props.tasks.maze.grid import Maze
from nca_props.tasks.maze.oracle import solve
from nca_props.tasks.maze.rules import convolutions, convolver, first_state, planes
from nca_props.tasks.training import Run, Watcher, train

BATCH = 16
MOST_MAZES = 8192
LARGEST_TRAINING_SIDE = 64
MOST_TRAINING_STEPS = 1024
SHARPNESS = 8
"""Turns the output's distance from the mark threshold into a logit."""
NEGLIGIBLE_LOSS = 1e-4
"""Keeps the gradient of a root finite."""
STATED = {"format", "task", "convention", "inputs", "inputs_first", "output_channel", "mark_threshold", "activation",
          "size", "generator", "wall_density", "min_distance", "steps", "fire_rate"}  # fmt: skip


def train_maze(run: Run, settings: Mapping[str, Any], channels: int, watch: Watcher) -> None:
    """One 3x3 convolution and a ReLU. `settings` are card fields."""
    card = MazeCard.of(settings, "train maze")
    inputs = channels + len(card.inputs)
    generator, bound = np.random.default_rng(derive_rng(run.rng, "weights")), (9 * inputs) ** -0.5
    shapes = {"rule.weight": (channels, inputs, 3, 3), "rule.bias": (channels,)}
    tensors: Tensors = {name: generator.uniform(-bound, bound, shape) for name, shape in shapes.items()}
    run.refuse_overwriting()
    recipe = card.model_dump(mode="json", include=STATED) | {"channels": channels}
    train(MazeTrainee(card, tensors, run), run, recipe, watch)


class MazeTrainee:
    power = 1.0
    """Each maze's loss is raised to this."""

    def __init__(self, card: MazeCard, tensors: Tensors, run: Run) -> None:
        if max(card.size) > LARGEST_TRAINING_SIDE or not 2 <= card.steps <= MOST_TRAINING_STEPS:
            raise InputError(
                f"Training takes mazes of up to {LARGEST_TRAINING_SIDE} cells a side and 2 to {MOST_TRAINING_STEPS:,} "
                f"steps, not {SIZE.show(card.size)} and {card.steps:,}."
            )
        self.card = card
        learned = partial(torch.tensor, dtype=torch.float32, requires_grad=True)
        self.layers = [Layer(learned(each.weight), learned(each.bias)) for each in convolutions(tensors, card)]
        self.parameters = {
            f"rule.{index}.{part}": tensor
            for index, layer in enumerate(self.layers)
            for part, tensor in vars(layer).items()
        }
        self.distribution = Distribution(card.generator, card.size, card.wall_density, card.min_distance)
        generator = np.random.default_rng(derive_rng(run.rng, "population", *(a.tobytes() for a in tensors.values())))
        self.mazes = [self.distribution.draw(generator) for _ in range(min(MOST_MAZES, BATCH * run.updates))]
        self.lengths: list[int] = []
        """The shortest and the longest path that it has learnt from."""

    def backward(self, update: int, generator: np.random.Generator) -> float:
        return self.learn([], self.card.steps // 2, generator)

    def learn(self, given: Sequence[Maze], fewest_steps: int, generator: np.random.Generator) -> float:
        """One batch: the given mazes, and the rest from its own.

        Half the batches stop after the fewest steps. The others run on, which teaches the answer to stay.
        """
        mazes = [*given, *(self.mazes[at] for at in generator.integers(len(self.mazes), size=BATCH - len(given)))]
        steps = fewest_steps if generator.random() < 0.5 else int(generator.integers(fewest_steps, self.card.steps + 1))
        solutions = [solve(maze) for maze in mazes]
        paths = torch.as_tensor(np.array([solution.paths for solution in solutions]), dtype=torch.float32)
        losses = F.binary_cross_entropy_with_logits(self._logits(mazes, steps), paths, reduction="none").mean((1, 2))
        ((losses + NEGLIGIBLE_LOSS) ** self.power).mean().backward()
        lengths = self.lengths + [solution.length for solution in solutions if solution.length]
        self.lengths = [min(lengths), max(lengths)]
        return float(losses.detach().mean())

    def checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        card = self.card
        fields = card.model_dump(mode="json", include=STATED | {"clamp", "probability"}, exclude_none=True)
        fields |= {"size": SIZE.show(card.size), "training": self.training()}
        tensors = {name: tensor.detach().numpy() for name, tensor in self.parameters.items()}
        return tensors, fields | ({"claims": card.claims} if card.claims else {})

    def training(self) -> dict[str, Any]:
        card = self.card
        return {
            "size": SIZE.show(card.size),
            "path_length": self.lengths,
            "steps": [card.steps // 2, card.steps],
            "fire_rate": card.fire_rate,
            "disconnected": False,
            "seed_noise": 0,
            "generator": card.generator,
            "wall_density": card.wall_density,
        }

    def memory(self) -> Tensors:
        return {"lengths": np.array(self.lengths, np.int64)}

    def recall(self, memory: Tensors) -> None:
        self.lengths = memory["lengths"].tolist()

    def _logits(self, mazes: Sequence[Maze], steps: int) -> Tensor:
        """[N, H, W]: whether each cell is on a path. Gradients reach back half the step budget."""
        card, remembered = self.card, self.card.steps // 2
        seen = planes(mazes, card)
        state, update = first_state(seen, len(self.layers[-1].bias), card), convolver(self.layers, card, seen)
        with torch.no_grad():
            for _ in range(steps - remembered):
                state = update(state)
        for _ in range(remembered - 1):
            state = update(state)
        # Taken before the last activation, where a cell that is wrongly off still has a gradient.
        output = convolver(self.layers, card, seen, raw=True)(state)[:, card.output_channel]
        return SHARPNESS * (output - card.mark_threshold)

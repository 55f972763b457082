"""Training a path-mask rule on a population of mazes, from scratch or from a checkpoint."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_props.model.arrays import Floats, Ints, Tensors
from nca_props.model.rule import Layer
from nca_props.model.subject import Subject
from nca_props.records.condition import derive_rng
from nca_props.records.errors import InputError
from nca_props.tasks.maze.card import SIZE, MazeCard
from nca_props.tasks.maze.evolution import EASY_LOSS, GENERATION_GAP, Population, evolve
from nca_props.tasks.maze.generators import Distribution
from nca_props.tasks.maze.rules import convolutions, convolver, first_state, planes
from nca_props.tasks.training import Run, Watcher, train

BATCH = 16
POPULATION = 8192
LARGEST_TRAINING_SIDE = 64
MOST_TRAINING_STEPS = 1024
SHARPNESS = 8
"""Turns the output's distance from the mark threshold into a logit."""
STATED = {"format", "task", "convention", "inputs", "inputs_first", "output_channel", "mark_threshold", "activation",
          "size", "generator", "wall_density", "min_distance", "steps", "fire_rate"}  # fmt: skip


def train_new(run: Run, settings: Mapping[str, Any], channels: int, evolving: bool, watch: Watcher) -> None:
    """One 3x3 convolution and a ReLU. `settings` are card fields."""
    card = MazeCard.of(settings, "train maze")
    inputs = channels + len(card.inputs)
    generator, bound = np.random.default_rng(derive_rng(run.rng, "weights")), (9 * inputs) ** -0.5
    shapes = {"rule.weight": (channels, inputs, 3, 3), "rule.bias": (channels,)}
    tensors: Tensors = {name: generator.uniform(-bound, bound, shape) for name, shape in shapes.items()}
    _fit(run, card, tensors, evolving, {"channels": channels}, watch)


def train_on(run: Run, subject: Subject, evolving: bool, watch: Watcher) -> None:
    card = MazeCard.of(subject.card, subject.name)
    if not card.masks or card.fire_rate != 1:
        raise InputError(f"{subject.name} is not a synchronous path-mask rule, the only kind of maze model it trains.")
    _fit(run, card, subject.tensors, evolving, {"checkpoint": subject.checkpoint_hash}, watch)


def _fit(run: Run, card: MazeCard, tensors: Tensors, evolving: bool, origin: dict[str, Any], watch: Watcher) -> None:
    if max(card.size) > LARGEST_TRAINING_SIDE or not 2 <= card.steps <= MOST_TRAINING_STEPS:
        raise InputError(
            f"Training takes mazes of up to {LARGEST_TRAINING_SIDE} cells a side and 2 to {MOST_TRAINING_STEPS:,} "
            f"steps, not {SIZE.show(card.size)} and {card.steps:,}."
        )
    run.refuse_overwriting()
    trainee = MazeTrainee(card, tensors, min(POPULATION, BATCH * run.updates), run.rng, evolving)
    train(trainee, run, {**card.model_dump(mode="json", include=STATED), **origin, "evolve": evolving}, watch)


class MazeTrainee:
    def __init__(self, card: MazeCard, tensors: Tensors, mazes: int, rng: int, evolving: bool) -> None:
        self.card, self.evolving = card, evolving
        learned = partial(torch.tensor, dtype=torch.float32, requires_grad=True)
        self.layers = [Layer(learned(each.weight), learned(each.bias)) for each in convolutions(tensors, card)]
        self.parameters = {
            f"rule.{index}.{part}": tensor
            for index, layer in enumerate(self.layers)
            for part, tensor in vars(layer).items()
        }
        distribution = Distribution(card.generator, card.size, card.wall_density, card.min_distance)
        generator = np.random.default_rng(derive_rng(rng, "population", *(a.tobytes() for a in tensors.values())))
        self.population = Population.of([distribution.draw(generator) for _ in range(mazes)])
        self.evolved_at = -GENERATION_GAP

    def backward(self, update: int, generator: np.random.Generator) -> float:
        """Half the batches stop at half the budget. The others run on, which teaches the answer to stay."""
        chosen, half = generator.integers(len(self.population.losses), size=BATCH), self.card.steps // 2
        steps = half if generator.random() < 0.5 else int(generator.integers(half, self.card.steps + 1))
        losses = self._losses(self.population, chosen, steps, remembered=half)
        losses.mean().backward()
        self.population.losses[chosen] = losses.detach().numpy()
        loss = float(self.population.losses[chosen].mean())
        if self.evolving and loss < EASY_LOSS and update - self.evolved_at >= GENERATION_GAP:
            evolve(self.population, self._fitness, generator)
            self.evolved_at = update
        return loss

    def checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        card, lengths = self.card, self.population.lengths
        drawn = {
            "size": SIZE.show(card.size),
            "path_length": [int(lengths.min()), int(lengths.max())],
            "steps": [card.steps // 2, card.steps],
            "fire_rate": card.fire_rate,
            "disconnected": False,
        }
        if not self.evolving:
            # Evolved mazes belong to no generator.
            drawn |= {"generator": card.generator, "wall_density": card.wall_density}
        fields = card.model_dump(mode="json", include=STATED | {"clamp", "probability"}, exclude_none=True)
        fields |= {"size": SIZE.show(card.size), "training": drawn} | ({"claims": card.claims} if card.claims else {})
        return {name: tensor.detach().numpy() for name, tensor in self.parameters.items()}, fields

    def memory(self) -> Tensors:
        return {**vars(self.population), "evolved_at": np.array(self.evolved_at)}

    def recall(self, memory: Tensors) -> None:
        self.evolved_at = int(memory.pop("evolved_at"))
        self.population = Population(**{name: array.copy() for name, array in memory.items()})

    def _fitness(self, population: Population, chosen: Ints) -> Floats:
        with torch.no_grad():
            return self._losses(population, chosen, self.card.steps, remembered=1).numpy()

    def _losses(self, population: Population, chosen: Ints, steps: int, remembered: int) -> Tensor:
        """Each maze's cross-entropy against its shortest paths. Gradients reach back `remembered` steps."""
        card = self.card
        seen = planes(population.mazes(chosen), card)
        state, update = first_state(seen, len(self.layers[-1].bias), card), convolver(self.layers, card, seen)
        with torch.no_grad():
            for _ in range(steps - remembered):
                state = update(state)
        for _ in range(remembered - 1):
            state = update(state)
        # Taken before the last activation, where a cell that is wrongly off still has a gradient.
        output = convolver(self.layers, card, seen, raw=True)(state)[:, card.output_channel]
        paths = torch.as_tensor(population.paths(chosen), dtype=torch.float32)
        logits = SHARPNESS * (output - card.mark_threshold)
        return F.binary_cross_entropy_with_logits(logits, paths, reduction="none").mean((1, 2))

"""Labelling as a task. A trial is one sample: its image fills the first channels, and the last hold class scores."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.model.arrays import Floats, Mask
from nca_props.records.errors import InputError
from nca_props.records.report import Term
from nca_props.runner.runner import Runner
from nca_props.runner.task import Episode, Task
from nca_props.tasks.labels.card import LabelsCard
from nca_props.tasks.labels.data import Data
from nca_props.tasks.labels.plan import LabelsPlan, fewest_samples
from nca_props.tasks.labels.shifts import Sample, posed, with_noise

DRAWS = 200
KEPT = 0.99
"""The share of a sample's ink or foreground that a shift must leave on the canvas."""
AT_ONCE = 256
COLOURS = np.array([
    (0.12, 0.47, 0.71), (1.0, 0.5, 0.05), (0.17, 0.63, 0.17), (0.84, 0.15, 0.16), (0.58, 0.4, 0.74),
    (0.55, 0.34, 0.29), (0.89, 0.47, 0.76), (0.4, 0.4, 0.4), (0.74, 0.74, 0.13), (0.09, 0.75, 0.81),
])  # fmt: skip


class Labels(Task):
    card: LabelsCard
    statement = "label its samples"
    swept = (*Task.swept, "noise", "severity")
    failures = {
        "wrong class": "The cells agree on another class.",
        "split": "Too few cells are right, and they agree on no other class.",
        "missed": "Most of the error is foreground that is not marked.",
        "spilled": "Most of the error is marks on the background, or of another class.",
        "clipped": "No sample that was drawn stays on the canvas, with anything to judge.",
    }

    def __init__(self, card: LabelsCard, data: Data) -> None:
        self.card, self.data, self.inputs = card, data, data.images.shape[1]
        self.searched = {"steps": (max(card.steps // 16, 1), 8 * card.steps), "fire_rate": (card.fire_rate / 10, 1.0)}
        meaning = (
            "1 less the Dice overlap with the true classes."
            if data.segmented
            else "The share of inked cells that are wrong."
        )
        self.measures = {"error": Term(title="error", meaning=meaning)}

    def start(self, settings: Mapping[str, Any], generator: np.random.Generator) -> Episode:
        sample, whole = self._drawn(settings, generator)
        image = with_noise(sample.image, settings["input_noise"], generator)
        state = np.concatenate([image, np.zeros((self.channels - self.inputs, *image.shape[1:]), np.float32)])
        judged = self._content(sample) & (self.data.segmented | (image.max(0) > self.card.ink))
        episode = Episode(state, (sample, judged), judged, clipped=not whole, sample=sample.number)
        if not settings["new_image"]:
            return episode
        # The model first sees another sample. What it has made of that one stays in its state.
        earlier = state.copy()
        earlier[: self.inputs] = self._drawn({**settings, "sample": None}, generator)[0].image
        return replace(episode, state=earlier, change=lambda old: np.concatenate([image, old[self.inputs :]]))

    def measure(self, state: Tensor, episode: Episode) -> Mapping[str, Tensor]:
        (sample, judged), said = episode.truth, self._said(state)
        true = torch.as_tensor(sample.label, device=state.device)
        if not self.data.segmented:
            return {
                "error": ((said != true) & torch.as_tensor(judged, device=state.device)).sum().double() / judged.sum()
            }
        classes = torch.arange(1, self.card.classes or 2, device=state.device)[:, None, None]
        ours, theirs = said == classes, true == classes
        sizes, wrong = (ours.sum((1, 2)) + theirs.sum((1, 2))).double(), (ours ^ theirs).sum((1, 2))
        # The mean is over the classes that either has. If neither has any, nothing is wrong.
        return {"error": (wrong / sizes.clamp(min=1)).sum() / (sizes > 0).sum().clamp(min=1)}

    def render(self, state: Tensor, episode: Episode) -> Floats:
        return self._painted(state[: self.inputs].cpu().numpy(), self._said(state).cpu().numpy())

    def render_truth(self, episode: Episode) -> Floats:
        sample = episode.truth[0]
        return self._painted(sample.image, np.broadcast_to(sample.label, sample.image.shape[1:]))

    def failure(self, state: Tensor, episode: Episode) -> str:
        (sample, judged), said = episode.truth, self._said(state).cpu().numpy()
        if self.data.segmented:
            return "missed" if 2 * (judged & (said == 0)).sum() > (said != sample.label).sum() else "spilled"
        votes = np.bincount(said[judged], minlength=1)
        return "wrong class" if votes.max() >= (1 - self.card.threshold) * judged.sum() else "split"

    def describe(self, episode: Episode) -> str:
        sample = episode.truth[0]
        return f"sample {sample.number}" + ("" if self.data.segmented else f", of class {sample.label}")

    def prepare(self, run: Callable[..., list[Tensor]]) -> Mapping[str, Any]:
        """Which samples it gets right unshifted. The data go with that to every worker."""
        count, needed = len(self.data.images), self.inputs + (self.card.logits or 0)
        if self.channels < needed:
            raise InputError(
                f"The image's {self.inputs} channels and {self.card.logits} class scores do not fit in the model's "
                f"{self.channels}. Check the data, and classes and logits in the card."
            )
        right = []
        for first in range(0, count, AT_ONCE):
            numbers = range(first, min(first + AT_ONCE, count))
            for number, state in zip(numbers, run([{"sample": each} for each in numbers]), strict=True):
                sample = self._sample(number)
                error = self.measure(state, Episode(state, (sample, self._content(sample))))["error"]
                right.append(bool(error <= self.card.threshold and state.isfinite().all()))
        return {"right": right, "images": self.data.images, "labels": self.data.labels}

    def plan(self, runner: Runner) -> LabelsPlan:
        return LabelsPlan(runner, self.card, len(self.data.images))

    def _drawn(self, settings: Mapping[str, Any], generator: np.random.Generator) -> tuple[Sample, bool]:
        """A sample as the model will see it, and whether the shift left it whole."""
        if settings["sample"] is not None:
            numbers = np.array([settings["sample"]])
        elif settings["samples"] == "all":
            numbers = generator.choice(len(self.data.images), DRAWS)
        else:
            right = self.data.shown & self.prepared.get("right", False)
            # A model that gets next to nothing right is judged on everything, and so fails.
            enough = right.sum() >= fewest_samples(self.card.probability)
            numbers = generator.choice(np.flatnonzero(right if enough else self.data.shown), DRAWS)
        for number in numbers.tolist():
            unshifted = posed(self._sample(number), {**settings, "shift": (0, 0)})
            sample = posed(unshifted, {"scale": 1, "rotation": 0, "shift": settings["shift"]})
            before, after = (self._content(each).sum() for each in (unshifted, sample))
            if after >= KEPT * before and (after or self.data.segmented):
                return sample, True
        return sample, False

    def _sample(self, number: int) -> Sample:
        return Sample(number, self.data.images[number], self.data.labels[number, ...])

    def _content(self, sample: Sample) -> Mask:
        return np.asarray(sample.label > 0 if self.data.segmented else sample.image.max(0) > self.card.ink)

    def _said(self, state: Tensor) -> Tensor:
        """[H, W]: each cell's class."""
        scores = state[-(self.card.logits or 1) :]
        return (scores[0] > 0).long() if len(scores) == 1 else scores.argmax(0)

    def _painted(self, image: Floats, classes: Any) -> Floats:
        """A colour for each class: as ink on white, or over the image where a cell is not background."""
        grey, colours = image.mean(0).clip(0, 1)[..., None], COLOURS[classes % len(COLOURS)]
        if self.data.segmented:
            return np.asarray(np.where(classes[..., None] > 0, 0.4 * grey + 0.6 * colours, grey))
        return np.asarray(1 - np.sqrt(grey) * (1 - colours))

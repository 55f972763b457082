"""Textures as a task. A trial is judged against the model's own texture under the training condition."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.records.errors import InputError
from nca_props.records.report import Term
from nca_props.runner.runner import Runner
from nca_props.runner.task import Episode, Task
from nca_props.tasks.texture.card import TextureCard
from nca_props.tasks.texture.plan import TexturePlan
from nca_props.tasks.texture.score import distance, signature, spreads

ROLLOUTS = 4
SMALLEST_SIDE = 64
"""On fewer cells, chance alone brings an intact texture near the threshold."""
BLANK = 0.01
"""A spread of colour below this is a few levels of 255."""
WHITE = 0.1
"""Neighbouring cells that are correlated less than this form no pattern."""
MOST_OUT_OF_RANGE = 0.5
"""The share of a texture's values that may lie outside 0..1. Past that, it is mostly the clamp that is judged."""


class Texture(Task):
    card: TextureCard
    statement = "form its texture"
    common = ("canvas", "fire_rate", "steps", "damage", "noise", "step_noise", "step_size", "seed_noise")
    swept = ("canvas", "steps", "severity", "wounds", "noise", "step_noise", "seed_noise")
    measures = {
        "error": Term(
            title="error",
            meaning="How far the colours and patches are from the model's own texture. A blank canvas is near 1.",
        )
    }
    failures = {
        "blank": "The canvas is nearly one colour.",
        "saturated": "Most values have left the range of colours.",
        "different": "It is a texture, but another one.",
        "clipped": f"On a canvas under {SMALLEST_SIDE} cells a side, the score is too unsteady to judge by.",
    }

    def __init__(self, card: TextureCard) -> None:
        side = max(card.canvas)
        self.card, self._smallest = card, min(SMALLEST_SIDE, *card.canvas)
        self.searched = {
            "canvas": (side - min(card.canvas) + self._smallest, 2 * side),
            "fire_rate": (card.fire_rate / 2, 1.0),
            "noise": (0, 0.79),
            "seed_noise": (0, max(2.0, 4 * card.seed_noise)),
            "step_noise": (0, 0.2),
        }

    def start(self, settings: Mapping[str, Any], generator: np.random.Generator) -> Episode:
        canvas = settings["canvas"]
        return Episode(np.zeros((self.channels, *canvas), np.float32), clipped=min(canvas) < self._smallest)

    def measure(self, state: Tensor, episode: Episode) -> Mapping[str, Tensor]:
        return {"error": distance(signature(self._rgb(state)), state.new_tensor(self.prepared["signature"]))}

    def render(self, state: Tensor, episode: Episode) -> Tensor:
        return self._rgb(state).movedim(0, -1)

    def render_truth(self, episode: Episode) -> Any:
        return self.prepared["picture"]

    def failure(self, state: Tensor, episode: Episode) -> str:
        own, reference = spreads(signature(self._rgb(state))), spreads(torch.tensor(self.prepared["signature"]))
        if own[0].item() < 0.2 * reference[0].item():
            return "blank"
        return "saturated" if self._out_of_range(state) > MOST_OUT_OF_RANGE else "different"

    def prepare(self, run: Callable[..., list[Tensor]]) -> Mapping[str, Any]:
        """The mean signature of a few rollouts, if they show a texture and agree on it."""
        states, card = run([{}] * ROLLOUTS), self.card
        signatures = torch.stack([signature(self._rgb(state)) for state in states])
        reference, outside = signatures.mean(0), self._out_of_range(torch.cat(states, 1))
        apart = max(map(float, map(distance, signatures, (ROLLOUTS * reference - signatures) / (ROLLOUTS - 1))))
        if not all(state.isfinite().all() for state in states):
            flaw, advice = "the state is not finite", "Check the card's rule and step_size."
        elif outside > MOST_OUT_OF_RANGE:
            flaw, advice = (
                f"{outside:.0%} of the colours lie outside 0 to 1",
                "Check the rule, rgb_scale and rgb_shift.",
            )
        elif spreads(reference)[0] < BLANK:
            flaw, advice = "the canvas is blank", "If the model starts from noise, put its width in seed_noise."
        elif _likeness_of_neighbours(self._rgb(states[0]).clamp(0, 1)) < WHITE:
            flaw, advice = "the canvas is white noise", "Check the weights and the card's rule."
        elif not apart <= card.threshold:
            flaw, advice = f"its own rollouts differ by up to {apart:.2f}", "Try more steps or a larger canvas."
        else:
            return {"signature": reference.cpu(), "picture": self._rgb(states[0]).movedim(0, -1).cpu()}
        raise InputError(f"After {card.steps:,} steps {flaw}, so there is no steady texture to judge by. {advice}")

    def plan(self, runner: Runner) -> TexturePlan:
        return TexturePlan(runner)

    def _out_of_range(self, state: Tensor) -> float:
        return float(((self._rgb(state) - 0.5).abs() > 0.55).float().mean())

    def _rgb(self, state: Tensor) -> Tensor:
        return state[:3] * self.card.rgb_scale + self.card.rgb_shift


def _likeness_of_neighbours(rgb: Tensor) -> float:
    """The largest correlation, of either sign, between a cell and one beside it."""
    centred = rgb - rgb.mean((1, 2), keepdim=True)
    products = [(centred * centred.roll(way, (1, 2))).sum() for way in ((0, 1), (1, 0), (1, 1), (1, -1))]
    return float(torch.stack(products).abs().max() / centred.square().sum())

"""Hypothesis strategies for NCAs. Each shrinks toward the training condition."""

from nca_props.strategies.conditions import conditions, wound_sequences, wounds
from nca_props.strategies.levels import (
    canvas_sizes,
    fire_rates,
    noise_levels,
    paddings,
    rngs,
    rollout_lengths,
    seed_positions,
)
from nca_props.strategies.mazes import mazes

__all__ = [
    "canvas_sizes",
    "conditions",
    "fire_rates",
    "mazes",
    "noise_levels",
    "paddings",
    "rngs",
    "rollout_lengths",
    "seed_positions",
    "wound_sequences",
    "wounds",
]

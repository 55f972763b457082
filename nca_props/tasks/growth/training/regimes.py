"""Training from scratch, under the three regimes of Growing Neural Cellular Automata."""

import math
from pathlib import Path

from nca_props.engine.choice import engine_for, require_device
from nca_props.model.arrays import Floats
from nca_props.model.card import validate
from nca_props.model.rule import ALPHA
from nca_props.model.subject import digest
from nca_props.records.errors import InputError, suggestion
from nca_props.runner.card import CANVAS
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.growth.target import as_trained, default_canvas, read_target
from nca_props.tasks.growth.task import growth_runner
from nca_props.tasks.growth.training.pool import Regime
from nca_props.tasks.growth.training.trainee import GrowthTrainee, copy_target, target_name
from nca_props.tasks.growth.training.weights import untrained
from nca_props.tasks.training import Run, Watcher, train

REGIMES = {"grow": Regime(), "persist": Regime(1024), "regenerate": Regime(1024, ("circle",), 0.6)}
REACH = 20
"""Cells from the seed that the recipe's 128 steps are meant for. A larger target gets more in proportion."""


def train_growth(path: Path, regime_name: str, size: int | None, run: Run, device: str, watch: Watcher) -> None:
    """`size` scales the target's longer side."""
    regime = REGIMES.get(regime_name.lower())
    if regime is None:
        raise InputError(f"--regime {regime_name} is not known. {suggestion(regime_name, REGIMES)}")
    require_device(device)
    run.refuse_overwriting()
    card = validate(GrowthCard, {"target": target_name(path, run), "target_size": size, "canvas": 1}, "--size")
    target = as_trained(read_target(path), card)
    if target[..., ALPHA].max() <= card.alive_threshold:
        raise InputError(f"{path} has no alpha above {card.alive_threshold}, so none of its cells would be alive.")
    rule = untrained(run.rng)
    trainee = GrowthTrainee(
        growth_runner(_fitted(card, target, regime), target, engine_for(rule)), rule, regime, device
    )
    copy_target(path, run)
    train(trainee, run, {"regime": repr(regime), "size": size, "target": digest(path.read_bytes())}, watch)


def _fitted(card: GrowthCard, target: Floats, regime: Regime) -> GrowthCard:
    """With the room and the time that the target needs, and what the regime draws. `steps` is known only afterwards."""
    steps = math.ceil(card.steps * max(1, *(abs(end) / REACH for end in Pattern.of(target).reach)))
    canvas = default_canvas(target)
    training = {
        "canvas": CANVAS.show(canvas),
        "seed_offset": 0,
        "fire_rate": card.fire_rate,
        "damage": list(regime.damage),
        "severity": [0, regime.severity],
        "wounds": [],
        "noise": 0,
        "cell_noise": 0,
        "step_noise": 0,
        "seed_noise": 0,
        "step_size": card.step_size,
        "angle": 0,
        "padding": card.padding,
    }
    return card.model_copy(update={"canvas": canvas, "steps": steps, "training": training})

"""Training from scratch, under the three regimes of Growing Neural Cellular Automata."""

import math
import os
from pathlib import Path

from nca_props.engine.choice import engine_for
from nca_props.model.arrays import Floats
from nca_props.model.card import validate
from nca_props.model.convention import Convention
from nca_props.model.rule import ALPHA
from nca_props.model.subject import digest
from nca_props.records.domain import Choice
from nca_props.records.errors import InputError
from nca_props.tasks.growth.card import CANVAS, GrowthCard
from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.growth.target import default_canvas, premultiplied, read_target
from nca_props.tasks.growth.task import GrowthTask
from nca_props.tasks.growth.training.pool import Regime
from nca_props.tasks.growth.training.trainee import GrowthTrainee
from nca_props.tasks.growth.training.weights import untrained
from nca_props.tasks.training import Run, Watcher, train

REGIMES = {"grow": Regime(), "persist": Regime(1024), "regenerate": Regime(1024, ("circle",), 0.6)}
REACH = 20
"""Cells from the seed that the recipe's 128 steps are meant for. A larger target gets more in proportion."""


def train_growth(target_path: Path, regime_name: str, run: Run, device: str, watch: Watcher) -> None:
    try:
        regime = REGIMES[Choice(tuple(REGIMES)).parse(regime_name)]
    except InputError as error:
        raise InputError(f"--regime {regime_name} {error}") from None
    target = premultiplied(read_target(target_path))
    if not (target[..., ALPHA] > Convention().alive_threshold).any():
        raise InputError(f"{target_path} is transparent, so there is nothing to grow.")
    card = new_card(target, regime, Path(os.path.relpath(target_path.resolve(), run.out.resolve().parent)).as_posix())
    rule = untrained(run.rng)
    trainee = GrowthTrainee(GrowthTask(card, target, engine_for(rule, device)), rule, regime, device)
    train(
        trainee, run, {"regime": repr(regime), "target": digest(repr(target.shape).encode() + target.tobytes())}, watch
    )


def new_card(target: Floats, regime: Regime, target_name: str) -> GrowthCard:
    """It states every field, so that nothing is left to be inferred."""
    steps = math.ceil(128 * max(1, *(abs(end) / REACH for end in Pattern.of(target).reach)))
    fields = {"target": target_name, "canvas": default_canvas(target), "steps": steps}
    card = validate(GrowthCard, fields, target_name)
    training = {
        "canvas": CANVAS.show(card.canvas),
        "seed_offset": 0,
        "fire_rate": card.fire_rate,
        "damage": list(regime.damage),
        "severity": [0, regime.severity],
        "wounds": [],
        "noise": 0,
        "cell_noise": 0,
        "step_noise": 0,
        "step_size": card.step_size,
        "angle": 0,
        "padding": card.padding,
    }
    return validate(GrowthCard, card.model_dump() | {"training": training}, target_name)

"""From what a card states to every field, each with its origin."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Floats, Tensors
from nca_props.model.convention import FIRST_LAYER, STORED
from nca_props.model.custom import Custom
from nca_props.model.leftovers import left_over
from nca_props.model.network import Network
from nca_props.model.rule import ALPHA
from nca_props.records.errors import InputError
from nca_props.runner.card import LARGEST_SIDE
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.growth.inference import refusal
from nca_props.tasks.growth.inference.candidates import RULE_OPTIONS, Options, filter_options, turned_filters
from nca_props.tasks.growth.inference.growing import Fields, Grower
from nca_props.tasks.growth.inference.matching import RESEMBLES, Matcher
from nca_props.tasks.growth.inference.own_pattern import as_target, judge_alone
from nca_props.tasks.growth.inference.search import BUDGET, GROWS, TOLD_BY_GROWTH, Choice, choose
from nca_props.tasks.growth.inference.steps import fit_steps
from nca_props.tasks.growth.target import as_trained, default_canvas

INFERRED = ("filters", "order", "seed", "alive", "activation", "fire_rate", "target_offset", "colour", "steps")
"""A card that states all of these, and has a target, is taken at its word."""
SAVED = ("fire_rate", "step_size", "alive_threshold")
"""A number that the checkpoint holds under one of these names is tried first."""
ALONE = ("filters", "order", "seed", "fire_rate")
"""All that is varied without a target. Given enough freedom, some wrong rule would grow a steady blob."""

DOUBT = (
    "No convention that was tried grows the target well, so a failure may be a misreading and not the model's fault."
)
OWN_PATTERN = "No target was given, so the model is judged against its own pattern"


@dataclass
class Inferred:
    fields: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    target: Floats | None = None

    def set(self, origin: str, fields: Fields) -> None:
        self.fields |= fields
        self.origins |= dict.fromkeys(fields, origin)


def infer(
    card: GrowthCard,
    stated: Fields,
    tensors: Tensors,
    network: Network | None,
    image: Floats | None,
    custom: Custom,
    engine_of: Callable[[GrowthCard], Engine],
) -> Inferred:
    """`card` holds the stated fields and defaults for the rest. There is no `network` for a module run as it is."""
    doubted = network if network and not {"filters", "order"} <= set(stated) else None
    if network and network.unused:
        raise left_over(network.unused)
    found = Inferred()
    found.set("read", _saved_numbers(tensors, stated) if network else {})
    card = card.model_copy(update=found.fields)
    options = _options(card, stated, network, image, custom)
    rngs = range(8 if network else 3)
    budget = BUDGET * 8320 / max(sum(layer.weight.size for layer in network.layers), 8320) if network else np.inf

    if image is None:
        grower = Grower(engine_of, custom, np.inf)
        options = {key: values for key, values in options.items() if key in ALONE}
        choice = choose(options, partial(judge_alone, card, grower), grower, budget, 6, rngs)
        if not (choice.fit.snapshot and choice.fit.error <= GROWS):
            raise refusal.nothing_grows(choice, doubted, None)
        found.target = as_target(choice.fit.snapshot, card.target_offset)
        found.notes.append(
            f"{OWN_PATTERN}: the mean of {len(rngs)} growths at step {choice.fit.snapshot.step}, which agree to an "
            f"error of {choice.fit.error:.3f}. That cannot show that it grows the right thing, or the right way round."
        )
    else:
        grower = Grower(engine_of, custom, 4 * int(np.count_nonzero(as_trained(image, card)[..., ALPHA])) + 64)
        choice = choose(options, Matcher(image, card, stated, grower), grower, budget, 16, rngs[:4])
        if doubted and choice.fit.error > (GROWS if doubted.unused else max(RESEMBLES, card.threshold)):
            raise refusal.nothing_grows(choice, doubted, as_trained(image, card))

    if choice.fit.error <= max(RESEMBLES, card.threshold):
        _adopt(found, choice, card, stated, image)
    if choice.fit.error > max(GROWS, card.threshold):
        found.origins = {key: "ambiguous" if how == "inferred" else how for key, how in found.origins.items()}
        found.notes.append(
            f"{DOUBT} The closest of {choice.fates.total()} has an error of {min(choice.fit.error, 1):.2f}."
        )
    if found.origins.get("fire_rate") == "read" and (rate := found.fields["fire_rate"]) not in (0.5, 1):
        found.notes.append(f"If your code fires where rand > {rate:g}, put fire_rate = {1 - rate:g} in the card.")
    card = card.model_copy(update=found.fields)
    target = found.target = found.target if image is None else as_trained(image, card)
    assert target is not None
    if "canvas" not in (*stated, *found.fields):
        found.set("assumed", {"canvas": roomy_canvas(target, card.target_offset)})
    if "steps" not in stated and choice.fit.snapshot and choice.fit.error <= max(GROWS, card.threshold):
        card = card.model_copy(update=found.fields)
        found.set("inferred", {"steps": fit_steps(card, target, grower, rngs, choice.fit.snapshot.step)})
    return found


def roomy_canvas(target: Floats, offset: tuple[int, int]) -> tuple[int, int]:
    """The default canvas, enlarged if the offset would bring the pattern within 8 cells of a wall."""
    top, bottom, left, right = Pattern.of(target, offset).reach
    needed = 2 * max(-top, bottom + 1) + 16, 2 * max(-left, right + 1) + 16
    height, width = (min(max(sides), LARGEST_SIDE) for sides in zip(default_canvas(target), needed, strict=True))
    return height, width


def _saved_numbers(tensors: Tensors, stated: Fields) -> dict[str, float]:
    numbers = {name.rpartition(".")[2].lower(): float(array) for name, array in tensors.items() if not array.ndim}
    return {key: round(numbers[key], 6) for key in SAVED if key not in stated and 0.001 <= numbers.get(key, 0) <= 1}


def _options(
    card: GrowthCard, stated: Fields, network: Network | None, image: Floats | None, custom: Custom
) -> Options:
    options: Options = {"seed": RULE_OPTIONS["seed"]}
    if network:
        options = {"filters": filter_options(network), **RULE_OPTIONS}
        if not options["filters"] and "filters" not in stated:
            raise InputError(
                f"No known filters give the {network.inputs} inputs of its {network.shape} network from "
                f"{network.channels} channels. Name its filters in a card, or {refusal.OWN_CODE}."
            )
        # Some code fires where a draw exceeds its rate.
        options["fire_rate"] = _led_by(card.fire_rate, [round(1 - card.fire_rate, 6) or 1.0, 0.5, 1.0], 3)
        options["step_size"] = _led_by(card.step_size, [1.0, 0.5, 0.1, 2.0], 7)
    if network and image is not None and (np.array(image.shape[:2]) < card.canvas).all():
        # A model trained with no margin may lean on the walls.
        options["canvas"] = {card.canvas: 0, image.shape[:2]: 5}
        options["padding"] = {"zeros": 0, "circular": 9, "replicate": 12, "reflect": 12}
    if image is not None and (image[..., :ALPHA] * image[..., ALPHA:] * (1 - image[..., ALPHA:])).any():
        options["colour"] = {"premultiplied": 0, "straight": 2}
    if custom.seed:
        del options["seed"]
    return {key: values for key, values in options.items() if key not in stated}


def _led_by(usual: float, others: list[float], rarity: int) -> dict[float, int]:
    return {usual: 0} | {other: rarity for other in others if other != usual}


def _adopt(found: Inferred, choice: Choice, card: GrowthCard, stated: Fields, image: Floats | None) -> None:
    for key, value in {**choice.fields, **choice.fit.framing}.items():
        if key not in stated and (key in (*TOLD_BY_GROWTH, "target_offset") or value != getattr(card, key)):
            found.set("inferred", {key: value})
    if "filters" in choice.fields:
        found.fields["filters"] = turned_filters(choice.fields["filters"], choice.fit.turn)
        if {STORED, FIRST_LAYER} & set(found.fields["filters"]):
            found.origins["filters"] = "read"
        elif choice.fit.symmetric or image is None:
            # A wrong sign grows the same pattern mirrored, and nothing here tells the two apart.
            found.origins["filters"] = "ambiguous"
    # Order means nothing to a single stored convolution, and named filters that equal the stored ones are no rivals.
    moot = ("filters", "order") if found.origins.get("filters") == "read" else ()
    if rivals := {key: rival for key, rival in choice.rivals.items() if key not in moot}:
        found.origins |= dict.fromkeys(rivals, "ambiguous")
        others = [f"{key} = {shown(value)} ({ratio:.1f} times the error)" for key, (value, ratio) in rivals.items()]
        found.notes.append(f"It also grows with {', or '.join(others)}. The more common choice is kept.")


def shown(value: object) -> str:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, tuple | list) else str(value)

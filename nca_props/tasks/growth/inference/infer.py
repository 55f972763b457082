"""From what a card states to every field, each with its origin."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from nca_props.model.arrays import Floats, Tensors
from nca_props.model.convention import FIRST_LAYER, STORED
from nca_props.model.leftovers import left_over, saved_settings
from nca_props.model.rule import ALPHA
from nca_props.runner.card import LARGEST_SIDE
from nca_props.tasks.growth.card import SYMMETRIES, GrowthCard
from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.growth.inference import refusal
from nca_props.tasks.growth.inference.candidates import UNUSUAL, is_stored, rescaled, turned_filters
from nca_props.tasks.growth.inference.growing import Fields, Grower
from nca_props.tasks.growth.inference.matching import Matcher
from nca_props.tasks.growth.inference.own_pattern import as_target, judge_alone
from nca_props.tasks.growth.inference.question import Question
from nca_props.tasks.growth.inference.search import BETTER, DECISIVE, GROWS, RESEMBLES, TOLD_BY_GROWTH, Fit, Search
from nca_props.tasks.growth.inference.steps import fit_steps
from nca_props.tasks.growth.target import as_trained, default_canvas, turned

INFERRED = ("filters", "order", "seed", "alive", "activation", "fire_rate", "target_offset", "colour", "steps")
"""A card that states all of these, and has a target, is taken at its word."""
SAVED = ("fire_rate", "step_size", "alive_threshold")
"""A number that the checkpoint holds under one of these names is tried first."""
PACE = {key: GrowthCard.model_fields[key].default for key in ("fire_rate", "step_size")}
"""With their usual values. More of one makes up for less of the other."""
ALONE = ("filters", "order", "seed", "fire_rate")
"""All that is varied without a target. Given enough freedom, some wrong rule would grow a steady blob."""
GAINS = (0.85, 1.18)
"""Filters this much weaker or stronger should grow the target less well than those that it was trained with."""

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
    error: float = 0.0
    """Of the growth that came closest."""

    def set(self, origin: str, fields: Fields) -> None:
        self.fields |= fields
        self.origins |= dict.fromkeys(fields, origin)


def infer(question: Question, tensors: Tensors, image: Floats | None) -> Inferred:
    network, stated, found = question.network, question.stated, Inferred()
    if network and network.unused:
        raise left_over(network.unused)
    if question.doubted and not any(part.any() for part in vars(question.doubted.layers[-1]).values()):
        raise refusal.untrained()
    saved = {key: number for key, number in saved_numbers(tensors).items() if network and key not in stated}
    found.set("read", saved)
    question = replace(question, card=question.card.model_copy(update=found.fields))
    if image is None:
        _from_own_pattern(question, found)
    else:
        _from_target(question, image, found)
    if network and found.error <= max(GROWS, question.card.threshold):
        _refuse_rescue(question.card, found, {*stated, *saved})
    if found.origins.get("fire_rate") == "read" and (rate := found.fields["fire_rate"]) not in (0.5, 1):
        found.notes.append(f"If your code fires where rand > {rate:g}, put fire_rate = {1 - rate:g} in the card.")
    return found


def error_as_stated(question: Question, image: Floats) -> float:
    card, grower = question.card, Grower(question.engine_of, question.custom, np.inf)
    return Matcher(turned(image, card.target_turn), card, dict(card), grower)({}, range(3)).error


def roomy_canvas(target: Floats, offset: tuple[int, int]) -> tuple[int, int]:
    """The default canvas, enlarged if the offset would bring the pattern within 8 cells of a wall."""
    top, bottom, left, right = Pattern.of(target, offset).reach
    needed = 2 * max(-top, bottom + 1) + 16, 2 * max(-left, right + 1) + 16
    height, width = (min(max(sides), LARGEST_SIDE) for sides in zip(default_canvas(target), needed, strict=True))
    return height, width


def saved_numbers(tensors: Tensors) -> dict[str, float]:
    numbers = {key.lower(): float(number) for key, number in saved_settings(tensors).items()}
    return {key: round(numbers[key], 6) for key in SAVED if 0.001 <= numbers.get(key, 0) <= 1}


def _refuse_rescue(card: GrowthCard, found: Inferred, given: set[str]) -> None:
    """A guess must not undo the pace that the card or the checkpoint gives. A model that fails there would pass."""
    paces = {key: getattr(card, key) for key in PACE if key in given}
    guesses = {key: value for key, value in found.fields.items() if key in PACE and value != getattr(card, key)}
    # Some code fires where a draw exceeds its rate.
    if guesses.get("fire_rate") == round(1 - card.fire_rate, 6):
        del guesses["fire_rate"]
    undone = {key: value for key, value in paces.items() if key in guesses or value != PACE[key]}
    if guesses and undone:
        raise refusal.only_at_another_pace(undone, guesses, {key: getattr(card, key) for key in PACE})


def _from_own_pattern(question: Question, found: Inferred) -> None:
    search, chosen = _steadiest(question, question.budget)
    if not ((fit := search.fit(chosen, True)).snapshot and fit.error <= GROWS):
        raise refusal.nothing_grows(search, chosen, question.doubted, None)
    found.target, found.error = as_target(fit.snapshot, question.card.target_offset), fit.error
    found.notes.append(
        f"{OWN_PATTERN}: the mean of {len(question.rngs)} growths at step {fit.snapshot.step}, which agree to an "
        f"error of {fit.error:.3f}. That cannot show that it grows the right thing, or the right way round."
    )
    _adopt(question, found, search, chosen, loose=True)
    _fit_canvas_and_steps(question, found, search.grower, fit)


def _steadiest(question: Question, budget: float) -> tuple[Search, Fields]:
    options = {key: values for key, values in question.options(None).items() if key in ALONE}
    options = {key: {v: r for v, r in values.items() if r < UNUSUAL} or values for key, values in options.items()}
    grower = Grower(question.engine_of, question.custom, np.inf)
    search = Search(options, partial(judge_alone, question.card, grower), grower, budget, question.rngs)
    return search, search.best(6)


def _from_target(question: Question, image: Floats, found: Inferred) -> None:
    card, stated, upright = question.card, question.stated, turned(image, question.card.target_turn)
    # A small image may have been enlarged for training.
    cells = max(4 * int(np.count_nonzero(as_trained(image, card)[..., ALPHA])), 2048 * ("target_size" not in stated))
    grower, rngs = Grower(question.engine_of, question.custom, cells + 64), question.rngs[:4]
    search = Search(question.options(upright), Matcher(upright, card, stated, grower), grower, question.budget, rngs)
    chosen = search.best(16 if question.network else 6)
    fit, found.error, passing = search.fit(chosen, True), search.error(chosen, True), max(GROWS, card.threshold)
    gain = _gain_over_rescaled(search, chosen) if found.error <= passing else 0
    grows, posed = found.error <= passing and gain < 2, Fit(np.inf)
    if not (grows or card.align):
        # A rule that senses no direction grows its pattern another way round each time, and no one turn fits.
        free = card.model_copy(update={"align": SYMMETRIES})
        posed = Matcher(upright, free, dict(free), grower)(search.usual, rngs)
    merely_turned = posed.error <= min(passing, found.error / DECISIVE)
    if question.doubted and not grows:
        alone, steadiest = _steadiest(question, question.budget / 4)
        has_own = alone.error(steadiest) <= GROWS
        raise refusal.nothing_grows(search, chosen, question.doubted, as_trained(image, card), has_own, merely_turned)
    if merely_turned:
        question, fit = replace(question, card=free), posed
    elif found.error <= max(RESEMBLES, passing):
        _adopt(question, found, search, chosen, loose=gain > 1 / BETTER)
    if not (grows or merely_turned):
        found.origins = {key: "ambiguous" if how == "inferred" else how for key, how in found.origins.items()}
        found.notes.append(f"{DOUBT} The closest of {search.fates.total()} has an error of {min(found.error, 1):.2f}.")
    found.target = as_trained(image, card.model_copy(update=found.fields))
    _fit_canvas_and_steps(question, found, grower, fit if grows or merely_turned else Fit(np.inf))


def _fit_canvas_and_steps(question: Question, found: Inferred, grower: Grower, fit: Fit) -> None:
    assert found.target is not None
    if "canvas" not in (*question.stated, *found.fields):
        offset = found.fields.get("target_offset", question.card.target_offset)
        found.set("assumed", {"canvas": roomy_canvas(found.target, offset)})
    if "steps" not in question.stated and fit.snapshot:
        card = question.card.model_copy(update=found.fields)
        found.set("inferred", {"steps": fit_steps(card, found.target, grower, question.rngs, fit.snapshot.step)})


def _gain_over_rescaled(search: Search, chosen: Fields) -> float:
    """How many times less error there is if the filters that were chosen are made weaker or stronger."""
    if "filters" not in chosen or is_stored(chosen["filters"]):
        return 0
    others = [{**chosen, "filters": rescaled(chosen["filters"], gain)} for gain in GAINS]
    error = search.fit(chosen, True).error
    return error / min(search.fit(other, search.fit(other).error < 2 * error).error for other in others)


def _adopt(question: Question, found: Inferred, search: Search, chosen: Fields, loose: bool) -> None:
    """`loose` says that the growths could not tell the filters' signs, or their scale."""
    fit, card = search.fit(chosen, True), question.card
    # To show that the usual seed is its own would cost a module two more growths.
    told = {*TOLD_BY_GROWTH, "target_offset"} - ({"seed"} if card.needs_module else set())
    values = {key: value for key, value in {**chosen, **fit.framing}.items() if key not in question.stated}
    values = {key: value for key, value in values.items() if key in told or value != getattr(card, key)}
    found.set("inferred", values)
    # Growth tells these only roughly: a value nearby does as well.
    unsure = {*fit.unsure, "fire_rate", "step_size", "clamp", *["filters"] * loose}
    # Named filters that equal the stored ones are no rivals, and order means nothing to a single stored convolution.
    stored = is_stored(chosen.get("filters", ()))
    moot = {"filters", *["order"] * (chosen["filters"] in ((STORED,), (FIRST_LAYER,)))} if stored else set()
    rivals = search.rivals(chosen, [key for key in values if key in chosen and key not in unsure | moot])
    found.set("ambiguous", {key: value for key, value in values.items() if key in (*unsure, *rivals)})
    if "filters" in chosen:
        filters = turned_filters(chosen["filters"], fit.turn)
        found.set("read" if stored else found.origins["filters"], {"filters": filters})
    if others := [f"{key} = {shown(one[0])} ({one[1]:.1f} times the error)" for key, one in rivals.items() if one]:
        found.notes.append(f"It also grows with {', or '.join(others)}. The more common choice is kept.")


def shown(value: object) -> str:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, tuple | list) else str(value)

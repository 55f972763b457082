"""Choosing among candidates. The common convention is kept unless growth speaks clearly against it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from nca_props.tasks.growth.inference.candidates import Options, by_rarity, neighbours, turned_filters
from nca_props.tasks.growth.inference.growing import Fields, Grower, Snapshot

GROWS = 0.1
COMFORTABLE = 0.07
"""A candidate this good is given up only for one that is DECISIVE times better."""
DECISIVE = 2.5
BETTER = 1.25
PROMISING = 0.45
BUDGET = 36_000_000
"""Cell updates of a 48-128-16 network: a few seconds."""
TOLD_BY_GROWTH = ("filters", "order", "seed", "colour")
"""A rival for these makes them ambiguous. Growth says little of the rest, so their common values stay assumed."""
CONTESTED = ("filters", "order", "seed", "alive", "clamp")
"""Where a wrong value can grow the pattern, only less well. A higher fire rate is better just by being faster."""


@dataclass(frozen=True, eq=False)
class Fit:
    error: float
    snapshot: Snapshot | None = None
    """Where it came closest."""
    fate: str = "grows something else"
    framing: Fields = field(default_factory=dict)
    """The target's fields that fit it best."""
    turn: int = 0
    symmetric: bool = False
    """Another turn fits about as well."""


Judge = Callable[[Fields, Sequence[int]], Fit]
"""How well a candidate does over these rngs."""


@dataclass(frozen=True, eq=False)
class Choice:
    fields: Fields
    fit: Fit
    rivals: dict[str, tuple[object, float]]
    """By field, another value that grows about as well or better, and how many times the error it has."""
    fates: Counter[str]
    """What became of the candidates."""


def choose(options: Options, judge: Judge, grower: Grower, budget: float, rarest: int, rngs: range) -> Choice:
    fits: dict[tuple[object, ...], Fit] = {}

    def fit(fields: Fields) -> Fit:
        key = tuple(fields[name] for name in options)
        if key not in fits:
            fits[key] = judge(fields, rngs[:1])
            # Near the line, one lucky growth must not decide.
            if COMFORTABLE / 2 < fits[key].error <= GROWS:
                fits[key] = judge(fields, rngs)
        return fits[key]

    def error(fields: Fields) -> float:
        return fit(fields).error

    def climbed(fields: Fields) -> Fields:
        """Change one field at a time: to the most common value that is comfortable, or else to the best."""
        while error(fields) > COMFORTABLE:
            best = fields
            for _, other in neighbours(fields, options, list(options)):
                if grower.spent > 1.25 * budget or error(best) <= COMFORTABLE:
                    break
                if error(other) * BETTER < error(fields) and error(other) < error(best):
                    best = other
            if best is fields:
                break
            fields = best
        return fields

    chosen: Fields = {key: next(iter(values)) for key, values in options.items()}
    start = PROMISING
    for fields in by_rarity(options, rarest):
        if error(fields) < start:
            start, fields = error(fields) / BETTER, climbed(fields)
        if error(fields) * BETTER < error(chosen) or error(fields) <= GROWS:
            chosen = fields
        if error(chosen) <= GROWS or grower.spent > budget:
            break

    rivals: dict[str, tuple[object, float]] = {}
    contested = [key for key in (*CONTESTED, "colour") if key in options and error(chosen) <= GROWS]
    for key in contested:
        for _, other in neighbours(chosen, options, [key]):
            if grower.spent > 1.5 * budget or not (key in TOLD_BY_GROWTH or error(chosen) > GROWS / 4):
                break
            hopeful = key in CONTESTED and error(other) * DECISIVE**0.5 < error(chosen)
            if hopeful and judge(other, rngs).error * DECISIVE < judge(chosen, rngs).error:
                chosen = other
                rivals.pop(key, None)
            elif key in TOLD_BY_GROWTH and error(other) <= min(GROWS, DECISIVE * error(chosen)):
                value = turned_filters(other[key], fit(other).turn) if key == "filters" else other[key]
                rivals.setdefault(key, (value, error(other) / error(chosen)))
    return Choice(chosen, judge(chosen, rngs), rivals, Counter(each.fate for each in fits.values()))

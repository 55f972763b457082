"""Choosing among candidates. The common convention is kept unless growth speaks clearly against it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.growth.inference.candidates import UNUSUAL, Options, by_rarity, neighbours, turned_filters
from nca_props.tasks.growth.inference.growing import Fields, Grower, Snapshot

WELL = 0.025
"""The error of a well trained model under its own convention."""
COMFORTABLE = 0.07
"""A candidate this good is given up only for one that is DECISIVE times better."""
GROWS = 0.1
RESEMBLES = 0.3
"""The largest error at which a growth is still recognisably the target."""
PROMISING = 0.45
DECISIVE = 2.5
BETTER = 1.25
BELIEVED = {(0, False): math.inf, (0, True): GROWS, (1, False): 0.05, (1, True): 0.015, (2, False): 0.015}
"""The largest error believed, by the number of unusual values and whether the target was scaled to fit. With enough
freedom a wrong rule grows a rough copy of the pattern, often a smaller one."""
TOLD_BY_GROWTH = ("filters", "order", "seed", "colour")
"""A rival for these makes them ambiguous. Growth says little of the rest, so their common values stay assumed."""
CONTESTED = {
    "colour": 0, "filters": 0, "order": 0, "seed": WELL / 2, "canvas": WELL / 2, "padding": WELL / 2, "alive": WELL,
    "clamp": WELL,
}  # fmt: skip
"""Above which error a much better value is looked for. A higher fire rate would be better just by being faster."""


@dataclass(frozen=True, eq=False)
class Fit:
    error: float
    snapshot: Snapshot | None = None
    """Where it came closest."""
    fate: str = "grows something else"
    framing: Fields = field(default_factory=dict)
    """The target's fields that fit it best."""
    pattern: Pattern | None = None
    """The target, so framed."""
    turn: int = 0
    scaled: bool = False
    unsure: frozenset[str] = frozenset()
    """The keys for which another framing fits about as well."""


Judge = Callable[[Fields, Sequence[int]], Fit]
"""How well a candidate does over these rngs."""


class Search:
    """Judges each candidate once, on one growth where that is enough to dismiss it."""

    def __init__(self, options: Options, judge: Judge, grower: Grower, budget: float, rngs: range) -> None:
        self.options, self._judge, self.grower, self._budget, self._rngs = options, judge, grower, budget, rngs
        self._fits: dict[tuple[object, ...], Fit] = {}
        self._thorough: set[tuple[object, ...]] = set()
        self.usual: Fields = {key: next(iter(values)) for key, values in options.items()}

    def fit(self, fields: Fields, thorough: bool = False) -> Fit:
        key = tuple(fields[name] for name in self.options)
        if key not in self._fits:
            self._fits[key] = self._judge(fields, self._rngs[:1])
        # Near the line, one lucky growth must not decide.
        if (thorough or COMFORTABLE / 2 < self._fits[key].error <= GROWS) and key not in self._thorough:
            self._fits[key] = self._judge(fields, self._rngs)
            self._thorough.add(key)
        return self._fits[key]

    def error(self, fields: Fields, thorough: bool = False) -> float:
        """A fit that is not believed ranks behind all that resemble the target."""
        fit = self.fit(fields, thorough)
        unusual = sum(self._rarity(fields, key) >= UNUSUAL for key in self.options if key != "canvas")
        believed = fit.error <= BELIEVED.get((unusual, fit.scaled), 0)
        return fit.error if believed else max(fit.error, RESEMBLES + fit.error / 4)

    @property
    def fates(self) -> Counter[str]:
        return Counter(fit.fate for fit in self._fits.values())

    def best(self, rarest: int) -> Fields:
        chosen, start, limit = self.usual, PROMISING, self.grower.spent + self._budget
        for fields in self._candidates(rarest, limit):
            if self.error(fields) < start:
                start, fields = self.error(fields) / BETTER, self._climbed(fields, limit + self._budget / 4)
            if self.error(fields) * BETTER < self.error(chosen) or self.error(fields) <= GROWS:
                chosen = fields
            if self.error(chosen) <= GROWS:
                break
        if self.fit(chosen).scaled:
            # A wrong rule or canvas often grows the pattern at another size.
            error = self.error(chosen, True)
            common = self._candidates(UNUSUAL + 1 if error > WELL else UNUSUAL - 1, limit)
            other = min((one for one in common if not self.fit(one).scaled), key=self.error, default=chosen)
            chosen = other if self.error(other, True) <= min(GROWS, max(WELL, DECISIVE * error)) else chosen
        # A later choice can take away the reason for an earlier one.
        for _ in range(2 * len(self.options) if self.error(chosen) <= RESEMBLES else 0):
            if not (revised := self._more_common(chosen) or self._much_better(chosen)):
                break
            chosen = revised
        return chosen

    def rivals(self, chosen: Fields, keys: list[str]) -> dict[str, tuple[object, float] | None]:
        """By key, another value that grows about as well, and how many times the error it has. None if the budget
        ran out before every value was tried."""
        found: dict[str, tuple[object, float] | None] = {}
        best = self.fit(chosen, True)
        error, limit = best.error, self.grower.spent + self._budget
        for key, other in neighbours(chosen, self.options, keys):
            if key not in found and self.grower.spent > limit:
                found[key] = None
            elif key not in found and (fit := self.fit(other)).error <= DECISIVE * error and fit.scaled <= best.scaled:
                found[key] = turned_filters(other[key], fit.turn) if key == "filters" else other[key], fit.error / error
        return found

    def _candidates(self, rarest: int, limit: float) -> Iterator[Fields]:
        affordable = takewhile(lambda _: self.grower.spent <= limit, by_rarity(self.options, rarest))
        # Padding cannot show on a canvas with room to spare.
        return (one for one in affordable if self._rarity(one, "canvas", 1) or not self._rarity(one, "padding"))

    def _rarity(self, fields: Fields, key: str, if_stated: int = 0) -> int:
        return self.options[key][fields[key]] if key in self.options else if_stated

    def _climbed(self, fields: Fields, limit: float) -> Fields:
        """Change one field at a time: to the most common value that is comfortable, or else to the best."""
        while (error := self.error(fields)) > COMFORTABLE:
            best = fields
            for _, other in neighbours(fields, self.options, list(self.options)):
                if self.grower.spent > limit or self.error(best) <= COMFORTABLE:
                    break
                if self.error(other) * BETTER < error and self.error(other) < self.error(best):
                    best = other
            if best is fields:
                break
            fields = best
        return fields

    def _more_common(self, chosen: Fields) -> Fields | None:
        error = self.error(chosen, True)
        enough = max(BETTER * error, min(COMFORTABLE, DECISIVE * error))
        enough = min(enough, GROWS) if error <= GROWS else enough
        for key, other in neighbours(chosen, self.options, list(self.options)):
            commoner = self._rarity(other, key) < self._rarity(chosen, key)
            if commoner and self.error(other) < 2 * enough and self.error(other, True) < enough:
                return other
        return None

    def _much_better(self, chosen: Fields) -> Fields | None:
        """A wrong value can grow the pattern, only less well."""
        error, limit = self.error(chosen, True), self.grower.spent + self._budget / 2
        others = neighbours(chosen, self.options, [key for key in self.options if error > CONTESTED.get(key, math.inf)])
        # The walls of a small canvas may wrap.
        walled = [other for key, other in others if key == "canvas" and "padding" in self.options]
        for key, other in [*others, *(("canvas", {**other, "padding": "circular"}) for other in walled)]:
            if key == "canvas" and self._rarity(other, key) >= UNUSUAL and not self.fit(chosen).scaled:
                continue
            if self.grower.spent > limit:
                break
            if self.error(other) * DECISIVE**0.5 < error and self.error(other, True) * DECISIVE < error:
                return other
        return None

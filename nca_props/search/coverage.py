"""The order in which a claim tries its conditions.

Hypothesis favours simple values, and a few dozen of its draws leave gaps. So many are drawn, and those that are tried
first are picked to span the region.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from nca_props.records.axis import coordinates
from nca_props.records.condition import Condition
from nca_props.records.domain import Value

PARTS = 20
"""Each axis is cut into this many parts, so that any tenth of its range has a whole part in it."""


@dataclass(frozen=True)
class Coverage:
    spread: Sequence[Condition]
    far_ends: Sequence[Condition]
    """Where failures are likeliest. They get every third trial."""
    least: int
    """After this many trials, every part of every axis has had one."""

    def __getitem__(self, trial: int) -> Condition:
        rounds, place = divmod(trial, 3)
        conditions, index = (self.spread, 2 * rounds + place - 1) if place else (self.far_ends, rounds)
        return conditions[index % len(conditions)]


def cover(drawn: Sequence[Condition], origin: Mapping[str, Value], rng: int) -> Coverage:
    """`drawn` has the simplest first. `origin` gives the values that a condition leaves out."""
    conditions = list(dict.fromkeys(drawn))
    Random(rng).shuffle(conditions)
    parts: dict[Condition, set[Hashable]] = {condition: set() for condition in conditions}
    ends = dict.fromkeys(conditions, 0)
    for axis, values in enumerate(_columns(conditions, origin)):
        distinct = set(values.values())
        numeric = all(isinstance(value, int | float) for value in distinct)
        ranks = {value: rank for rank, value in enumerate(sorted(distinct))} if numeric else {}
        for condition, value in values.items():
            if len(distinct) <= PARTS:
                parts[condition].add((axis, value))
            elif numeric:
                # By rank as well as by value, for axes whose levels lie on a log scale.
                share, order = (value - min(ranks)) / (max(ranks) - min(ranks)), ranks[value] / len(ranks)
                parts[condition] |= {(axis, "value", int(PARTS * share)), (axis, "rank", int(PARTS * order))}
            ends[condition] += ranks.get(value) in (0, len(ranks) - 1) and value != values.get(drawn[0])

    missing, spanning = set[Hashable]().union(*parts.values()), []
    while missing:
        spanning.append(max(conditions, key=lambda condition: len(parts[condition] & missing)))
        missing -= parts[spanning[-1]]
    most = max(ends.values())
    far_ends = [condition for condition in conditions if ends[condition] == most]
    return Coverage(list(dict.fromkeys(spanning + conditions)), far_ends, (3 * len(spanning) + 1) // 2)


def distances(values: Mapping[str, Value], start: Mapping[str, Value]) -> Counter[tuple[str, int]]:
    """How far each number lies from its start. One Counter is less than another only if it is nowhere greater."""
    found: Counter[tuple[str, int]] = Counter()
    for key, value in values.items():
        for index, (here, there) in enumerate(zip(coordinates(value), coordinates(start[key]), strict=False)):
            if isinstance(here, int | float) and isinstance(there, int | float):
                found[key, index] = abs(here - there)  # type: ignore[assignment]
    return found


def _columns(conditions: Sequence[Condition], origin: Mapping[str, Value]) -> list[dict[Condition, Value]]:
    """For each axis that is moved, or each coordinate of one, its value in every condition that has one."""
    columns: defaultdict[tuple[str, int], dict[Condition, Value]] = defaultdict(dict)
    for key in sorted({key for condition in conditions for key in condition}):
        for condition in conditions:
            if (value := condition.get(key, origin.get(key))) is not None:
                for index, coordinate in enumerate(coordinates(value)):
                    columns[key, index][condition] = coordinate
    return list(columns.values())

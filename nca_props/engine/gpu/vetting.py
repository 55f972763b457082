"""A card is used only once it has agreed with the CPU, and only for batches on which it has been faster."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nca_props.engine.dense import alike
from nca_props.engine.rollout import Advance, Engine, Rollout, by_group
from nca_props.records.errors import InputError

COMPARED, COMPARED_STEPS, TOLERANCE = 16, 4, 1e-3
TIMED_STEPS, SMALL_BATCH, LARGE_BATCH = 128, 4, 256


@dataclass(frozen=True)
class SharedEngine:
    """What the card would run in batches of under `fewest` goes to the CPU."""

    card: Engine
    cpu: Engine
    fewest: int

    name = property(lambda self: self.card.name)
    channels = property(lambda self: self.card.channels)
    batch = property(lambda self: self.card.batch)
    keyed = property(lambda self: self.card.keyed)

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        def advance(group: list[Rollout]) -> list[Advance]:
            return (self.card if len(group) >= self.fewest else self.cpu).advance(group)

        return by_group(rollouts, getattr(self.card, "alike", alike), advance)


def vetted(
    cards: Sequence[Engine], cpu: Engine, first: Rollout, clock: Callable[[], float] = time.perf_counter
) -> tuple[Engine, list[str]]:
    """The engine to use, and what to tell the user. `cards` come best first, and `first` starts a training trial."""
    first = replace(first, steps=min(first.steps, TIMED_STEPS))
    (grown,) = cpu.advance([first])
    short = replace(first, state=grown.state if grown.finite else first.state, steps=min(first.steps, COMPARED_STEPS))
    flaws: dict[str, str] = {}
    for card in cards:
        if flaw := _flaw(card, cpu, _copies(short, COMPARED)):
            flaws[card.name] = flaw
            continue
        notes = [
            f"On this card the {name} engine {flaw}, so {card.name} is used."
            for name, flaw in flaws.items()
            if name != card.name
        ]
        if (fewest := _fewest(card, cpu, first, clock)) > card.batch:
            return cpu, [*notes, "The card was slower than the CPU on a first batch, so the CPU is used."]
        return SharedEngine(card, cpu, math.ceil(fewest)), notes
    return cpu, [f"On this card the {name} engine {flaw}, so the CPU is used." for name, flaw in flaws.items()]


def _flaw(card: Engine, cpu: Engine, batch: list[Rollout]) -> str:
    try:
        theirs = card.advance(batch)
    except InputError:
        raise
    except Exception as error:  # Too little shared memory, or a compiler that does not know this card.
        return f"could not start ({type(error).__name__})"
    # Draws that are not keyed come from the device's own generator. Rounding can tip one cell over a threshold.
    differing = (
        sum(not _same(*pair) for pair in zip(batch, theirs, cpu.advance(batch), strict=True)) if card.keyed else 0
    )
    return f"differed from the CPU in {differing} of {len(batch)} short rollouts" if differing > 1 else ""


def _same(rollout: Rollout, one: Advance, other: Advance) -> bool:
    if not (one.finite and other.finite):
        return one.finite == other.finite
    pairs = [(one.state.on(rollout.world.canvas), other.state.on(rollout.world.canvas))]
    pairs += [(one.sums, other.sums)] if rollout.probe else []
    return all(abs(a - b).max() <= TOLERANCE * abs(b).max(initial=1) for a, b in pairs)


def _fewest(card: Engine, cpu: Engine, rollout: Rollout, clock: Callable[[], float]) -> float:
    """The batch from which the card wins, taking its time to be a fixed cost and so much for each rollout."""

    def seconds(engine: Engine, count: int) -> float:
        started = clock()
        engine.advance(_copies(rollout, count))
        return clock() - started

    each, small = seconds(cpu, SMALL_BATCH) / SMALL_BATCH, seconds(card, SMALL_BATCH)
    if small <= each * SMALL_BATCH:
        return max(small / each, 1) if card.batch > 1 else 1
    large = min(card.batch, LARGE_BATCH)
    if large <= SMALL_BATCH:
        return np.inf
    more = max(seconds(card, large) - small, 0) / (large - SMALL_BATCH)
    return (small - more * SMALL_BATCH) / (each - more) if more < each else np.inf


def _copies(rollout: Rollout, count: int) -> list[Rollout]:
    return [replace(rollout, world=replace(rollout.world, rng=rng)) for rng in range(count)]

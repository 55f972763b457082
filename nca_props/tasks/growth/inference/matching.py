"""How close a growth comes to the target, however the target is mirrored, shifted, scaled or cut out."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nca_props.model.arrays import Floats
from nca_props.model.convention import FIRST_LAYER, STORED
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.card import BACKGROUNDS, GrowthCard
from nca_props.tasks.growth.goal import Pattern, place
from nca_props.tasks.growth.inference.candidates import TURNS
from nca_props.tasks.growth.inference.growing import STRIDE, Fields, Grower, Snapshot, averaged
from nca_props.tasks.growth.inference.readings import Reading, Readings
from nca_props.tasks.growth.inference.search import BETTER, DECISIVE, GROWS, Fit

RESEMBLES = 0.3
"""The largest error at which a growth is still recognisably the target."""
SMALLEST_SIZE = 16
"""Scaled down further, any blob would fit."""


class Matcher:
    """The judge of a model that has a target. What the card states of the target is not varied."""

    def __init__(self, image: Floats, card: GrowthCard, stated: Fields, grower: Grower) -> None:
        self._card, self._stated, self._grower, self._readings = card, stated, grower, Readings(image)
        varied = "background" not in stated and image[..., ALPHA].min() == 1
        self._backgrounds = BACKGROUNDS if varied else (card.background,)
        extent = self._readings.totals(Reading(card.background, card.target_size, card.colour)).extent
        self._horizon = min(max(256, 6 * extent, card.steps), 768)

    def __call__(self, fields: Fields, rngs: Sequence[int]) -> Fit:
        card = self._card.model_copy(update=fields)
        first, *others = (self._grower.growth(card, rng) for rng in rngs)
        bests, masses, improved = dict.fromkeys((False, True), Fit(math.inf)), [0.0], 0
        for snapshot in first.until(self._horizon):
            masses.append(snapshot.mass)
            if snapshot.step > 4 * STRIDE and snapshot.step % (2 * STRIDE):
                continue
            level = abs(masses[-1] - masses[-2]) < 0.05 * masses[-1]
            for scaled in (False, True):
                if not scaled or (level and "target_size" not in self._stated and bests[False].error > GROWS):
                    fit = self._fit(snapshot, card, scaled)
                    improved = snapshot.step if fit.error * 1.1 < bests[scaled].error else improved
                    bests[scaled] = min(bests[scaled], fit, key=lambda fit: fit.error)
            if snapshot.step >= improved + 4 * STRIDE and (level or bests[False].error <= GROWS):
                break
        # A pattern that is still growing, or stunted, looks like a smaller target. So scaling is the last resort.
        scaled = bests[False].error > max(GROWS, DECISIVE * bests[True].error)
        best = bests[scaled]
        if best.snapshot and others:
            more = [found for growth in others if (found := growth.at(best.snapshot.step))]
            # The mean shows the framing best, but is itself better than any one growth.
            framed = self._fit(averaged([best.snapshot, *more]), card, scaled)
            errors = [best.error, *(self._fit(snapshot, card, scaled).error for snapshot in more)]
            best = replace(framed, error=float(np.median(errors)), snapshot=best.snapshot)
        return replace(best, fate=first.fate) if first.fate and best.error > RESEMBLES else best

    def _fit(self, snapshot: Snapshot, card: GrowthCard, scaled: bool) -> Fit:
        readings = [Reading(background, card.target_size, card.colour) for background in self._backgrounds]
        fits = {reading: self._aligned(snapshot, reading, card) for reading in readings if not scaled}
        best = self._scaled(snapshot, readings, card) if scaled else min(fits.values(), key=lambda fit: fit.error)
        if (score := self._grower.custom.score) and best.error > GROWS:
            target = place(self._shifted(card), card.canvas, (card.canvas[0] // 2, card.canvas[1] // 2), False).target
            error = float(score(*(np.moveaxis(rgba, -1, 0) for rgba in (snapshot.on(card.canvas), target))))
            if error <= card.threshold:
                return Fit(max(error / card.threshold, 0) * GROWS, snapshot)
        return best

    def _scaled(self, snapshot: Snapshot, readings: list[Reading], card: GrowthCard) -> Fit:
        """Start at the size that has as much alpha as the growth, and go the way that helps."""
        side, fits = self._readings.side, {readings[0]: Fit(math.inf, snapshot)}
        sizes = (side * math.sqrt(snapshot.mass / max(self._readings.totals(one).mass, 1)) for one in readings)
        trying = [replace(one, target_size=round(size)) for one, size in zip(readings, sizes, strict=True)]
        while trying := [one for one in trying if SMALLEST_SIZE <= (one.target_size or 0) < side and one not in fits]:
            fits |= {one: self._aligned(snapshot, one, card) for one in trying}
            best = min(fits, key=lambda one: fits[one].error)
            # An even and an odd size centre differently, so the next but one may be the better.
            nearby = (-2, -1, 1, 2) if fits[best].error < RESEMBLES else ()
            trying = [replace(best, target_size=(best.target_size or 0) + step) for step in nearby]
        return min(fits.values(), key=lambda fit: fit.error)

    def _aligned(self, snapshot: Snapshot, reading: Reading, card: GrowthCard) -> Fit:
        """One correlation gives the error at every offset, under each of the square's symmetries."""
        totals, cells = self._readings.totals(reading), snapshot.rgba.cells
        energy, grown = totals.energy, float((cells**2).sum())
        if not energy or not 0.25 < grown / energy < 3 or totals.extent > 4 * max(cells.shape[:2]):
            return Fit(1 + abs(math.log(grown / energy)) if energy else math.inf, snapshot)
        side = -(-(max(cells.shape[:2]) + totals.extent + 1) // 32) * 32
        misses = self._readings.spectra.cache_info().misses
        spectra = self._readings.spectra(reading, side)
        self._grower.spent += side**2 * (1 if self._readings.spectra.cache_info().misses == misses else 4)
        fixed = "filters" in self._stated or card.calling or {STORED, FIRST_LAYER} & set(card.filters)
        turns = TURNS[:1] if fixed else TURNS
        spectrum = np.fft.rfft2(np.moveaxis(cells, -1, 0), (side, side))
        products = np.fft.irfft2((spectrum * spectra[: len(turns)]).sum(1), (side, side))
        errors = (grown + energy - 2 * products) / energy
        corner, found = np.array([snapshot.rgba.top, snapshot.rgba.left]), []
        for turn, plane in zip(turns, errors, strict=True):
            usual = plane[tuple((turn @ card.target_offset - corner) % side)]
            if "target_offset" in self._stated or usual <= BETTER * plane.min():
                found.append((max(float(usual), 1e-6), card.target_offset))
            else:
                shift = (
                    np.array(np.unravel_index(plane.argmin(), plane.shape)) + corner + side // 2
                ) % side - side // 2
                found.append((max(float(plane.min()), 1e-6), tuple((turn.T @ shift).tolist())))
        least = min(error for error, _ in found)
        index = next(index for index, (error, _) in enumerate(found) if error <= BETTER * least)
        error, offset = found[index]
        if error < RESEMBLES and not self._marked(snapshot, self._readings.pattern(reading), index, offset):
            error = RESEMBLES + error / 4
        symmetric = sum(other <= min(GROWS, DECISIVE * error) for other, _ in found) > 1
        framing = {"background": reading.background, "target_size": reading.target_size, "target_offset": offset}
        return Fit(error, snapshot, framing=framing, turn=index, symmetric=symmetric)

    def _marked(self, snapshot: Snapshot, pattern: Pattern, turn: int, offset: tuple[int, int]) -> bool:
        """Whether it has the target's markings. A plain blob can come close without them."""
        rows, columns = TURNS[turn] @ [pattern.rows + offset[0], pattern.columns + offset[1]]
        radius = int(max(abs(rows).max(), abs(columns).max()))
        canvas = 2 * radius + 1, 2 * radius + 1
        goal = place(Pattern(rows, columns, pattern.rgba), canvas, (radius, radius), False)
        plain = goal.marking_energy < self._card.min_markings * goal.energy
        return plain or (snapshot.on(canvas) * goal.probe[..., 4:]).sum() >= self._card.min_detail * goal.marking_energy

    def _shifted(self, card: GrowthCard) -> Pattern:
        pattern = self._readings.pattern(Reading(card.background, card.target_size, card.colour))
        return Pattern(pattern.rows + card.target_offset[0], pattern.columns + card.target_offset[1], pattern.rgba)

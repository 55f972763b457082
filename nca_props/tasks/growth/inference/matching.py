"""How close a growth comes to the target, however the target is mirrored, shifted, scaled or cut out."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.card import BACKGROUNDS, TURN_NAMES, GrowthCard, Size
from nca_props.tasks.growth.goal import Pattern, place
from nca_props.tasks.growth.inference.candidates import is_stored, nearly_square
from nca_props.tasks.growth.inference.growing import STRIDE, Fields, Grower, Snapshot, averaged
from nca_props.tasks.growth.inference.readings import Reading, Readings
from nca_props.tasks.growth.inference.search import BETTER, DECISIVE, GROWS, RESEMBLES, WELL, Fit
from nca_props.tasks.growth.inference.steps import LONGEST
from nca_props.tasks.growth.target import TURNS, scaled_shape

SMALLEST_SIZE = 16
"""Scaled down further, any blob would fit."""
MOST_ENLARGED = 3


class Matcher:
    """The judge of a model that has a target. What the card states of the target is not varied."""

    def __init__(self, image: Floats, card: GrowthCard, stated: Fields, grower: Grower) -> None:
        self._card, self._stated, self._grower, self._readings = card, stated, grower, Readings(image)
        varied = "background" not in stated and image[..., ALPHA].min() == 1
        self._backgrounds = BACKGROUNDS if varied else (card.background,)
        self._stretches = {False, nearly_square(image) and image.shape[0] != image.shape[1]}
        extent = self._readings.totals(Reading(card.background, card.target_size, card.colour)).extent
        self._horizon = min(max(256, 6 * extent), 768)
        self._least_steps = min(card.steps, LONGEST) * ("steps" in stated)

    def __call__(self, fields: Fields, rngs: Sequence[int]) -> Fit:
        card, scalable = self._card.model_copy(update=fields), "target_size" not in self._stated
        if scalable and card.canvas != self._card.canvas:
            # Any other canvas stands for one that the image filled.
            card, scalable = card.model_copy(update={"target_size": self._size(card.canvas)}), False
        first, *others = (self._grower.growth(card, rng) for rng in rngs)
        bests, masses, improved = dict.fromkeys((False, True), Fit(math.inf)), [0.0], 0
        for snapshot in first.until(LONGEST):
            masses.append(snapshot.mass)
            if snapshot.step > 4 * STRIDE and snapshot.step % (2 * STRIDE):
                continue
            level = abs(masses[-1] - masses[-2]) < 0.05 * masses[-1]
            for scaled in (False, True):
                if not scaled or (level and scalable and bests[False].error > WELL):
                    fit = self._fit(snapshot, card, scaled)
                    improved = snapshot.step if fit.error * 1.1 < bests[scaled].error else improved
                    bests[scaled] = min(bests[scaled], fit, key=lambda fit: fit.error)
            stalled = snapshot.step >= max(improved + 4 * STRIDE, 1.5 * improved, self._least_steps)
            if stalled and (level or bests[False].error <= GROWS or snapshot.step >= self._horizon):
                break
        # A pattern that is still growing, or stunted, looks like a smaller target. So scaling is the last resort.
        scaled = bests[False].error > max(WELL, DECISIVE * bests[True].error)
        best = bests[scaled]
        if best.snapshot and others:
            grown = [best.snapshot, *(found for growth in others if (found := growth.at(best.snapshot.step)))]
            # The mean shows the framing best, but is itself better than any one growth.
            framed = self._fit(averaged(grown), card, scaled)
            errors = [
                self._error(one, framed.pattern) if framed.pattern else self._fit(one, card, scaled).error
                for one in grown
            ]
            errors += [math.inf] * (len(rngs) - len(grown))
            best = replace(framed, error=float(np.median(errors)), snapshot=best.snapshot)
        return replace(best, fate=first.fate) if first.fate and best.error > RESEMBLES else best

    def _fit(self, snapshot: Snapshot, card: GrowthCard, scaled: bool) -> Fit:
        readings = [Reading(background, card.target_size, card.colour) for background in self._backgrounds]
        unscaled = (self._aligned(snapshot, reading, card) for reading in readings)
        best = self._scaled(snapshot, readings, card) if scaled else min(unscaled, key=lambda fit: fit.error)
        if (score := self._grower.custom.score) and best.error > GROWS:
            pattern = self._shifted(Reading(card.background, card.target_size, card.colour), card)
            target = place(pattern, card.canvas, (card.canvas[0] // 2, card.canvas[1] // 2), False).target
            error = float(score(*(np.moveaxis(rgba, -1, 0) for rgba in (snapshot.on(card.canvas), target))))
            if error <= card.threshold:
                return Fit(max(error / card.threshold, 0) * GROWS, snapshot)
        return best

    def _size(self, shape: tuple[int, int]) -> Size:
        """The plainest way to say that the image is scaled to this shape."""
        return next(size for size in (None, max(shape), shape) if scaled_shape(self._readings.shape, size) == shape)

    def _scaled(self, snapshot: Snapshot, readings: list[Reading], card: GrowthCard) -> Fit:
        """Start at the size that has as much alpha as the growth, and go the way that helps."""
        side, fits = self._readings.side, dict[tuple[Reading, bool, int], Fit]()
        sizes = {one: side * math.sqrt(snapshot.mass / max(self._readings.totals(one).mass, 1)) for one in readings}
        trying = [(one, stretch, round(size)) for one, size in sizes.items() for stretch in sorted(self._stretches)]
        while trying := [one for one in trying if SMALLEST_SIZE <= one[2] <= MOST_ENLARGED * side and one not in fits]:
            for reading, stretch, n in trying:
                size = self._size((n, n) if stretch else scaled_shape(self._readings.shape, n))
                fits[reading, stretch, n] = self._aligned(snapshot, replace(reading, target_size=size), card)
            best, _, n = least = min(fits, key=lambda one: fits[one].error)
            # An even and an odd size centre differently, so the next but one may be the better.
            nearby = range(n - 2, n + 3) if fits[least].error < RESEMBLES else ()
            trying = [(best, stretch, other) for other in nearby for stretch in sorted(self._stretches)]
        fit = min(fits.values(), key=lambda fit: fit.error, default=Fit(math.inf, snapshot))
        sure = sum(other.error <= DECISIVE**0.5 * fit.error for other in fits.values()) == 1 and fit.error <= 2 * WELL
        return fit if sure else replace(fit, unsure=fit.unsure | {"target_size", "target_offset"})

    def _aligned(self, snapshot: Snapshot, reading: Reading, card: GrowthCard) -> Fit:
        """One correlation gives the error at every offset, under each of the square's symmetries."""
        totals, cells = self._readings.totals(reading), snapshot.rgba.cells
        energy, grown = totals.energy, float((cells**2).sum())
        if not energy or not 0.25 < grown / energy < 3 or totals.extent > 4 * max(cells.shape[:2]):
            return Fit(1 + abs(math.log(grown / energy)) if energy and grown else math.inf, snapshot)
        framing: dict[str, object] = {"background": reading.background, "target_size": reading.target_size}
        scaled = reading.target_size != self._card.target_size
        if card.align:
            error = self._error(snapshot, snapshot.posed(self._shifted(reading, card), card.align))
            return Fit(error, snapshot, framing=framing, scaled=scaled, unsure=frozenset(["filters"]))
        side = -(-(max(cells.shape[:2]) + totals.extent + 1) // 32) * 32
        misses = self._readings.spectra.cache_info().misses
        spectra = self._readings.spectra(reading, side)
        self._grower.spent += side**2 * (1 if self._readings.spectra.cache_info().misses == misses else 4)
        # Named filters take up a turn by their signs. Under any others, the image is turned instead.
        turner = "target_turn" if card.needs_module or is_stored(card.filters) else "filters"
        turns = TURNS[:1] if turner in self._stated else TURNS
        spectrum = np.fft.rfft2(np.moveaxis(cells, -1, 0), (side, side))
        products = np.fft.irfft2((spectrum * spectra[: len(turns)]).sum(1), (side, side))
        errors = (grown + energy - 2 * products) / energy
        corner, found = np.array([snapshot.rgba.top, snapshot.rgba.left]), []
        even = 1 - np.array(scaled_shape(self._readings.shape, reading.target_size)) % 2
        for turn, plane in zip(turns, errors, strict=True):
            # From an offset on the card to one in the growth. Reversing an even side moves its middle by a cell.
            to_growth, nudge = (turn, 0) if turner == "filters" else (TURNS[0], np.minimum(turn, 0) @ even)
            shift = to_growth @ card.target_offset + nudge
            if "target_offset" not in self._stated and plane[tuple((shift - corner) % side)] > BETTER * plane.min():
                shift = (np.unravel_index(plane.argmin(), plane.shape) + corner + side // 2) % side - side // 2
            error = max(float(plane[tuple((shift - corner) % side)]), 1e-6)
            found.append((error, shift, tuple((to_growth.T @ (shift - nudge)).tolist())))
        least = min(error for error, *_ in found)
        index = next(at for at, one in enumerate(found) if one[0] <= (BETTER if turner == "filters" else 2) * least)
        (error, shift, offset), upright = found[index], self._readings.pattern(reading)
        rows, columns = TURNS[index] @ [upright.rows, upright.columns] + shift[:, None]
        pattern = Pattern(rows, columns, upright.rgba)
        framing |= {"target_offset": offset} | ({"target_turn": TURN_NAMES[index]} if turner == "target_turn" else {})
        return Fit(
            self._error(snapshot, pattern) if error < RESEMBLES else error,
            snapshot,
            framing=framing,
            pattern=pattern,
            turn=index * (turner == "filters"),
            scaled=scaled,
            unsure=frozenset([turner] * (sum(other <= DECISIVE * error for other, *_ in found) > 1)),
        )

    def _error(self, snapshot: Snapshot, pattern: Pattern) -> float:
        """A plain blob can come close, so one that lacks the target's markings ranks behind all that have them."""
        radius = int(max(abs(pattern.rows).max(), abs(pattern.columns).max()))
        canvas = 2 * radius + 1, 2 * radius + 1
        goal, rgba = place(pattern, canvas, (radius, radius), False), snapshot.on(canvas)
        error = max(float((snapshot.rgba.cells**2).sum() - 2 * (rgba * goal.target).sum()) / goal.energy + 1, 1e-6)
        plain = goal.marking_energy < self._card.min_markings * goal.energy
        marked = (rgba * goal.probe[..., 4:]).sum() >= self._card.min_detail * goal.marking_energy
        return error if plain or marked else max(error, RESEMBLES + error / 4)

    def _shifted(self, reading: Reading, card: GrowthCard) -> Pattern:
        pattern = self._readings.pattern(reading)
        return Pattern(pattern.rows + card.target_offset[0], pattern.columns + card.target_offset[1], pattern.rgba)

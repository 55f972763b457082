"""How long to grow: the usual number of steps, unless the error curve shows that it does not suit."""

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.model.arrays import Floats
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Pattern, place
from nca_props.tasks.growth.inference.growing import STRIDE, Grower
from nca_props.tasks.growth.scoring import Scores

LENGTHS = (32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 512, 640, 768, 1024)
LONGEST = LENGTHS[-1]
ROOM = 0.75
"""A few growths must stay within this share of the threshold for nearly all to stay under it."""


def fit_steps(card: GrowthCard, target: Floats, grower: Grower, rngs: range, closest: int) -> int:
    """The nearest length to the card's with room to spare, or else the best. Growth came `closest` at that step."""
    pattern, seed = Pattern.of(target, card.target_offset), (card.canvas[0] // 2, card.canvas[1] // 2)

    def error(rng: int, step: int) -> float:
        if not (snapshot := grower.growth(card, rng).at(step)):
            return np.inf
        rgba, goal = snapshot.on(card.canvas), place(snapshot.posed(pattern, card.align), card.canvas, seed, False)
        scores = Scores(card, goal)
        if score := grower.custom.score:
            return float(score(np.moveaxis(rgba, -1, 0), np.moveaxis(goal.target, -1, 0)))
        return max(scores.of_state(Patch(rgba))["error"], 0 if scores.passes(Patch(rgba)) else card.threshold)

    def worst(steps: int) -> float:
        """Over both ends of the steps that are judged, and all rngs but the unluckiest: good models fail sometimes."""
        start = max((steps - card.hold_steps + 1) // STRIDE, 1) * STRIDE
        return sorted(max(error(rng, start), error(rng, steps)) for rng in rngs)[-2 if len(rngs) > 4 else -1]

    errors = {}
    lengths = [steps for steps in LENGTHS if steps <= max(closest + 2 * STRIDE, card.steps)]
    for steps in sorted(lengths, key=lambda steps: abs(np.log(steps / card.steps))):
        errors[steps] = worst(steps)
        # Once the usual length is given up, its replacement should not be a near miss either.
        if errors[steps] <= card.threshold * (ROOM if steps == card.steps else 0.5):
            return steps
    best = min(errors, key=lambda steps: errors[steps])
    return best if errors[best] < 0.8 * errors[card.steps] else card.steps

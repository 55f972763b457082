"""What is known before anything is grown, and so which candidates are worth growing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Floats
from nca_props.model.custom import Custom
from nca_props.model.network import Network
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference import refusal
from nca_props.tasks.growth.inference.candidates import LARGE_IMAGE, RULE_OPTIONS, Options, rule_options, target_options
from nca_props.tasks.growth.inference.growing import Fields

BUDGET = 36_000_000
"""Cell updates of a 48-128-16 network: a few seconds."""
USUAL_WEIGHTS = 48 * 128 + 128 * 16


@dataclass(frozen=True, eq=False)
class Question:
    card: GrowthCard
    """The stated fields, and defaults for the rest."""
    stated: Fields
    network: Network | None
    """None for a user's module."""
    custom: Custom
    engine_of: Callable[[GrowthCard], Engine]

    @property
    def doubted(self) -> Network | None:
        """The network, if its convention is not given. Then a bad growth says nothing of the model."""
        return None if {"filters", "order"} <= set(self.stated) else self.network

    @property
    def rngs(self) -> range:
        return range(8 if self.network else 3)

    @property
    def budget(self) -> float:
        weights = sum(layer.weight.size for layer in self.network.layers) if self.network else 0
        return BUDGET * USUAL_WEIGHTS / max(weights, USUAL_WEIGHTS) if weights else np.inf

    def options(self, image: Floats | None) -> Options:
        card, network, stated = self.card, self.network, self.stated
        options: Options = rule_options(card, network) if network else {"seed": RULE_OPTIONS["seed"]}
        if network and not options["filters"] and "filters" not in stated:
            raise refusal.no_filters(network)
        if image is not None:
            # Each canvas costs a module a growth, so it gets only those of an image that is plainly too large.
            scalable = "target_size" not in stated and (network is not None or max(image.shape[:2]) > LARGE_IMAGE)
            options |= target_options(card, image, scalable)
        given = (*stated, *["seed"] * bool(self.custom.seed))
        return {key: values for key, values in options.items() if key not in given}

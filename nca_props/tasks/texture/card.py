"""The card of a texture model."""

from typing import Annotated

from nca_props.model.card import checked, one_of
from nca_props.model.rule import Padding
from nca_props.records.domain import Number
from nca_props.runner.card import CANVAS, PADDING, STEPS
from nca_props.tasks.own import RuleCard


class TextureCard(RuleCard):
    DEFINITIONS = (*RuleCard.DEFINITIONS, "rgb_scale", "rgb_shift")

    task: Annotated[str, one_of("texture")] = "texture"

    rgb_scale: Annotated[float, checked(Number(0.001, 1000))] = 1.0
    rgb_shift: Annotated[float, checked(Number(-1000, 1000))] = 0.5
    """RGB is the first three channels times `rgb_scale`, plus this."""

    canvas: Annotated[tuple[int, int], checked(CANVAS)] = (128, 128)
    steps: Annotated[int, checked(STEPS)] = 256
    padding: Annotated[Padding, checked(PADDING)] = "circular"
    threshold: Annotated[float, checked(Number(1e-9, 0.9, noun="above 0, and well below a blank canvas's 1"))] = 0.2

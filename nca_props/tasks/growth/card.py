"""The card of a growth model."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from nca_props.model.calling import Calling
from nca_props.model.card import Card, checked, one_of
from nca_props.model.convention import Convention
from nca_props.model.rule import Padding
from nca_props.records.domain import Choice, Coordinates, Number

LARGEST_SIDE = 2048
MOST_STEPS = 1_000_000

CANVAS = Coordinates(Number(1, LARGEST_SIDE, integer=True), "x", "64x80", square=True)
OFFSET = Coordinates(Number(-LARGEST_SIDE, LARGEST_SIDE, integer=True), ",", "0,-12")
STEPS = Number(1, MOST_STEPS, integer=True, log=True)
FIRE_RATE = Number(0, 1, noun="a probability")
STEP_SIZE = Number(0, 100)
PADDING = Choice(get_args(Padding))
SEEDS = ("alpha+hidden", "alpha", "ones")
BACKGROUNDS = ("opaque", "outside", "everywhere")


class GrowthCard(Card, Convention):
    task: Annotated[str, one_of("growth")] = "growth"

    seed: Annotated[Literal["alpha+hidden", "alpha", "ones"], one_of(*SEEDS)] = "alpha+hidden"
    """The seed's channels that start at 1."""

    target: str | None = None
    """A path from the card's folder. Without one, the model is judged against its own pattern."""
    target_size: Annotated[int | None, checked(Number(1, LARGEST_SIDE, integer=True))] = None
    """The longer side that the image was scaled to for training."""
    background: Annotated[str, one_of(*BACKGROUNDS)] = "opaque"
    """For an image with no transparency, where the colour of its border is empty space."""
    target_offset: Annotated[tuple[int, int], checked(OFFSET)] = (0, 0)
    colour: Annotated[Literal["premultiplied", "straight"], one_of("premultiplied", "straight")] = "premultiplied"

    canvas: Annotated[tuple[int, int], checked(CANVAS)]
    steps: Annotated[int, checked(STEPS)] = 128
    fire_rate: Annotated[float, checked(Number(0.001, 1, noun="a probability above zero"))] = 0.5
    step_size: Annotated[float, checked(Number(0.001, 100))] = 1.0
    padding: Annotated[Padding, checked(PADDING)] = "zeros"

    calling: Calling | None = None
    """How to call the user's module, if it is run as it is. Found by probing it, and never read from a file."""

    recovery_steps: Annotated[int, checked(STEPS)] = 256
    wound_gap: Annotated[int, checked(STEPS)] = 64
    """Steps between repeated wounds."""
    hold_steps: Annotated[int, checked(STEPS)] = 16
    threshold: Annotated[float, checked(Number(1e-9, 0.999, noun="above 0 and below 1, an empty canvas's error"))] = 0.1
    min_detail: Annotated[float, checked(Number(0, 1))] = 0.5
    min_markings: Annotated[float, checked(Number(0, 1))] = 0.01
    """Detail is not judged if the markings are a smaller share of the target than this."""
    max_wound_rise: Annotated[float, checked(Number(0, 100))] = 0.25
    min_visible: Annotated[float, checked(Number(0, 1))] = 0.9
    """A condition that leaves less of the target's alpha on the canvas is clipped."""

    def target_path(self, checkpoint: Path) -> Path | None:
        """The file that `target` names, with either kind of slash."""
        return None if self.target is None else checkpoint.parent / self.target.replace("\\", "/")


DEFINITIONS = (
    "canvas", "steps", "fire_rate", "step_size", "padding", "recovery_steps", "wound_gap", "hold_steps",
    "threshold", "min_detail", "min_markings", "max_wound_rise", "min_visible", "probability",
)  # fmt: skip
"""The fields that decide what a level and a survival mean."""

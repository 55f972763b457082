"""The card fields that say how a trial is run, whatever its task."""

from typing import Annotated, ClassVar, get_args

from nca_props.model.card import Card, checked
from nca_props.model.rule import Padding
from nca_props.records.domain import Choice, Coordinates, Number

LARGEST_SIDE = 2048
MOST_STEPS = 1_000_000

CANVAS = Coordinates(Number(1, LARGEST_SIDE, integer=True), "x", "64x80", square=True)
OFFSET = Coordinates(Number(-LARGEST_SIDE, LARGEST_SIDE, integer=True), ",", "0,-12")
STEPS = Number(1, MOST_STEPS, integer=True, log=True)
FIRE_RATE = Number(0, 1, noun="a probability")
TRAINED_RATE = Number(0.001, 1, noun="a probability above zero")
STEP_SIZE = Number(0, 100)
PADDING = Choice(get_args(Padding))
SHARE = Number(0, 1, noun="a share from 0 to 1")
SIGMA = Number(0, 1000)


class TrialCard(Card):
    DEFINITIONS: ClassVar[tuple[str, ...]] = (
        "canvas", "steps", "fire_rate", "step_size", "padding", "seed_noise", "recovery_steps", "wound_gap",
        "hold_steps", "threshold", "probability",
    )  # fmt: skip

    weights: str = ""
    """What the names of the model's arrays start with, for a checkpoint that holds several networks."""
    canvas: Annotated[tuple[int, int] | None, checked(CANVAS)] = None
    steps: Annotated[int, checked(STEPS)] = 128
    fire_rate: Annotated[float, checked(TRAINED_RATE)] = 0.5
    step_size: Annotated[float, checked(Number(0.001, 100))] = 1.0
    padding: Annotated[Padding, checked(PADDING)] = "zeros"
    seed_noise: Annotated[float, checked(SIGMA)] = 0.0

    recovery_steps: Annotated[int, checked(STEPS)] = 256
    wound_gap: Annotated[int, checked(STEPS)] = 64
    """Steps between repeated wounds."""
    hold_steps: Annotated[int, checked(STEPS)] = 1
    threshold: Annotated[float, checked(Number(0, 1e30))] = 0.1

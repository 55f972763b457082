"""The card of a classifier or a segmenter."""

from typing import Annotated

from nca_props.model.card import SURVIVAL, checked, one_of
from nca_props.records.domain import Number
from nca_props.runner.card import SHARE, STEPS
from nca_props.tasks.own import RuleCard


class LabelsCard(RuleCard):
    DEFINITIONS = (*RuleCard.DEFINITIONS, "data_hash", "ink")

    task: Annotated[str, one_of("labels")] = "labels"

    data: str
    """The path of an .npz file from the card's folder."""
    data_hash: str | None = None
    """Of the arrays, so that a stored counterexample is never replayed on other samples."""
    classes: Annotated[int | None, checked(Number(2, 4096, integer=True))] = None
    """By default, one more than the largest label."""
    logits: Annotated[int | None, checked(Number(1, 4096, integer=True))] = None
    """How many of the last channels are class scores: as many as there are classes, or 1 for two."""
    ink: Annotated[float, checked(SHARE)] = 0.1
    """The cells of an image with one label are judged where it is brighter than this."""
    min_accuracy: Annotated[float, checked(SURVIVAL)] = 0.7
    """The share of all samples that the model is claimed to get right."""

    steps: Annotated[int, checked(STEPS)] = 200
    threshold: Annotated[float, checked(Number(0, 0.99))] = 0.1

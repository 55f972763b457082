"""The card of a growth model."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias, cast

from pydantic import BeforeValidator

from nca_props.model.calling import Calling
from nca_props.model.card import checked, one_of
from nca_props.model.convention import Convention
from nca_props.records.domain import Choice, Number, Series
from nca_props.runner.card import CANVAS, OFFSET, STEPS, TrialCard

SYMMETRIES = ("rotation", "reflection", "shift")
ALIGN = Series(Choice(SYMMETRIES), len(SYMMETRIES))
SEEDS = ("alpha+hidden", "alpha", "ones")
BACKGROUNDS = ("opaque", "outside", "everywhere")
TURN_NAMES = ("none", "mirror", "flip", "half", "transpose", "left", "right", "antitranspose")
Size: TypeAlias = int | tuple[int, int] | None


def _size(given: object) -> Size:
    sides = CANVAS if isinstance(given, list | tuple) or "x" in str(given) else CANVAS.each
    return None if given is None else cast(Size, sides.parse(given))


class GrowthCard(TrialCard, Convention):
    DEFINITIONS = (*TrialCard.DEFINITIONS, "min_detail", "min_markings", "max_wound_rise", "min_visible", "align")

    task: Annotated[str, one_of("growth")] = "growth"

    seed: Annotated[Literal["alpha+hidden", "alpha", "ones"], one_of(*SEEDS)] = "alpha+hidden"
    """The seed's channels that start at 1."""

    target: str | None = None
    """A path from the card's folder. Without one, the model is judged against its own pattern."""
    target_turn: Annotated[str, one_of(*TURN_NAMES)] = "none"
    """How the image is turned or mirrored, to lie as the model grows it."""
    target_size: Annotated[Size, BeforeValidator(_size)] = None
    """The longer side that the image was scaled to for training, or both sides."""
    background: Annotated[str, one_of(*BACKGROUNDS)] = "opaque"
    """For an image with no transparency, where the colour of its border is empty space."""
    target_offset: Annotated[tuple[int, int], checked(OFFSET)] = (0, 0)
    colour: Annotated[Literal["premultiplied", "straight"], one_of("premultiplied", "straight")] = "premultiplied"

    canvas: Annotated[tuple[int, int], checked(CANVAS)]

    calling: Calling | None = None
    """How to call the user's module, if it is run as it is. Found by probing it, and never read from a file."""

    hold_steps: Annotated[int, checked(STEPS)] = 16
    threshold: Annotated[float, checked(Number(1e-9, 0.999, noun="above 0 and below 1, an empty canvas's error"))] = 0.1
    min_detail: Annotated[float, checked(Number(0, 1))] = 0.5
    min_markings: Annotated[float, checked(Number(0, 1))] = 0.01
    """Detail is not judged if the markings are a smaller share of the target than this."""
    max_wound_rise: Annotated[float, checked(Number(0, 100))] = 0.25
    align: Annotated[tuple[str, ...], checked(ALIGN)] = ()
    """The symmetries under which a pattern still counts as the target."""
    min_visible: Annotated[float, checked(Number(0, 1))] = 0.9
    """A condition that leaves less of the target's alpha on the canvas is clipped."""

    def target_path(self, checkpoint: Path) -> Path | None:
        """The file that `target` names, with either kind of slash."""
        return None if self.target is None else checkpoint.parent / self.target.replace("\\", "/")

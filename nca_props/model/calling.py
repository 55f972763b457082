"""What was found of a user's module when it was first opened. This is data: it names no code."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Calling(BaseModel):
    # Reports of format 1 hold other keys as well.
    model_config = ConfigDict(frozen=True, extra="allow")

    channels: int
    order: tuple[int, ...] = ()
    """The module's number for each channel, if it does not start with RGBA."""
    returns: Literal["state", "change", "masked change"] = "state"
    fixed: dict[str, str] = {}
    """By axis, the reason why the module cannot vary it."""

"""How a user's module is called for one step. This is data: it names no code."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Dial(BaseModel):
    """Where a module takes its fire rate."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["argument", "attribute"]
    name: str
    inverted: bool = False
    """The module fires where a draw exceeds the number, so it is given one minus the rate."""


class Calling(BaseModel):
    model_config = ConfigDict(frozen=True)

    channels: int
    channels_last: bool = False
    arguments: dict[str, int | float] = {}
    """What every call passes, such as steps=1."""
    dial: Dial | None = None
    fixed: dict[str, str] = {}
    """By axis, the reason why the module cannot vary it."""

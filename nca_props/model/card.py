"""The card: a TOML file beside a checkpoint. It is data, and reading it never imports code."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from nca_props.model.readers import is_checkpoint
from nca_props.records.domain import Choice, Domain, Number
from nca_props.records.errors import InputError, suggestion

LARGEST_CARD = 1 << 20
SURVIVAL = Number(0.5, 0.99, noun="a probability from 0.5 to 0.99")
ORIGINS = ("read", "inferred", "ambiguous", "assumed")
FILE_TYPES = (".pt", ".pth", ".ckpt", ".safetensors", ".npz", ".json", ".bin", ".pkl", ".pk", ".pickle", ".tar", ".zip")
MODULE_COMMENT = "# The rule is your own code, which a card never names."
"""All that told the cards of `init --module` from others, before they had a key."""


def checked(domain: Domain) -> BeforeValidator:
    """Read a field as `--set` would read it."""
    return BeforeValidator(lambda given: None if given is None else domain.parse(given))


def one_of(*options: str) -> BeforeValidator:
    return checked(Choice(options))


class Card(BaseModel):
    """The fields that every task has."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    DEFINITIONS: ClassVar[tuple[str, ...]] = ()
    """The fields that decide what a level and a survival mean."""

    format: Annotated[int, checked(Number(1, 1, integer=True))] = 1
    task: str
    probability: Annotated[float, checked(SURVIVAL)] = 0.9
    needs_module: bool = False
    """The rule is the user's own code, so the weights alone would be another model."""
    training_step: int | None = None
    """Which snapshot of a training run this is."""
    training: dict[str, Any] = {}
    """By axis, what training drew. An axis that is left out is unknown."""
    claims: dict[str, dict[str, Any]] = {}
    """By name, a region of conditions. If there are any, they replace the default claims."""

    def definitions(self) -> dict[str, Any]:
        """One that is switched off is left out, so that a report from before it existed can still be compared."""
        fields = self.model_dump(mode="json", include=set(self.DEFINITIONS))
        return {key: value for key, value in fields.items() if value or key not in ("seed_noise", "align")}


C = TypeVar("C", bound=BaseModel)


def checkpoint_name(checkpoint: Path) -> str:
    """What its card and its report are called. The end of `lizard-0.002-0.1` is no file type, so it stays."""
    return checkpoint.stem if checkpoint.suffix.lower() in FILE_TYPES else checkpoint.name


def card_path(checkpoint: Path) -> Path:
    """A card whose name stops at the checkpoint's last dot serves too, if no other checkpoint could own it."""
    own, cut = checkpoint.with_name(f"{checkpoint_name(checkpoint)}.toml"), checkpoint.with_suffix(".toml")
    if own == cut or own.exists() or not cut.is_file():
        return own
    for other in sorted(checkpoint.parent.iterdir()):
        if other != checkpoint and other.stem == checkpoint.stem and is_checkpoint(other):
            raise InputError(
                f"{cut} could be the card of {checkpoint.name} or of {other.name}. Give each its own, such as "
                f"{own.name}: a copy of it, or an empty file to have everything inferred."
            )
    return cut


def require_module(card: Mapping[str, Any], module: object, where: object) -> None:
    if card.get("needs_module") and module is None:
        raise InputError(
            f"{where}: Give --module pkg.mod:Class. The card was written for your own module (needs_module), and the "
            "weights alone would be another model."
        )


def card_key(written: str) -> str:
    """Keys mean the same in any letter case, and with dashes for underscores."""
    return re.sub(r"[-\s]", "_", written.lower())


def read_card(path: Path) -> dict[str, Any]:
    """The fields that the file states, unchecked."""
    try:
        if path.stat().st_size > LARGEST_CARD:
            raise InputError(f"{path} is over 1 MB, so it is not a card.")
        text = path.read_text("utf-8-sig")
        return ({"needs_module": True} if MODULE_COMMENT in text else {}) | _folded(tomllib.loads(text), path)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_marks(path: Path) -> dict[str, str]:
    """The origin of each field whose comment starts with one, as in `padding = "zeros"  # assumed`."""
    import tomlkit

    marks = {}
    for key, item in tomlkit.parse(path.read_text("utf-8-sig")).body:
        if key and (mark := re.match(rf"#\s*({'|'.join(ORIGINS)})\b", item.trivia.comment.lower())):
            marks[card_key(key.key)] = mark[1]
    return marks


def validate(kind: type[C], fields: Mapping[str, Any], where: object) -> C:
    """Check the fields, with one message for the first that is wrong."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        raise InputError(f"{where}: {key} is not a card key. {suggestion(key, kind.model_fields)}")
    if first["type"] == "missing":
        raise InputError(f"{where}: {key} is missing.")
    if key == "format":
        raise InputError(f"{where}: format = {first['input']} is not one this version reads. Upgrade nca-props.")
    cause = first.get("ctx", {}).get("error") or f"is wrong: {first['msg'][0].lower()}{first['msg'][1:]}."
    raise InputError(f"{where}: {key} = {first['input']} {cause}" if key else f"{where}: {cause}")


def _folded(table: dict[str, Any], path: Path) -> dict[str, Any]:
    folded: dict[str, Any] = {}
    for written, value in table.items():
        key = card_key(written)
        if key in folded:
            raise InputError(f"{path}: {key} is given twice.")
        folded[key] = _folded(value, path) if isinstance(value, dict) else value
    return folded

"""A subject is a checkpoint with its card: all that a worker needs, with no path left to open."""

import base64
import hashlib
import io
import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from nca_props.model.arrays import Floats, Tensors
from nca_props.records.errors import InputError, suggestion

BUNDLED = Path(__file__).parent.parent / "bundled"
DEFAULT_CHECKPOINT = "snail-regenerate"


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    source: str
    """A bundled name, an absolute path, or the name of a live module in angle brackets."""
    checkpoint_hash: str
    tensors: Tensors
    card: dict[str, Any]
    """Every field, as JSON."""
    target: Floats | None = None
    origins: dict[str, str] = field(default_factory=dict)
    """read, inferred, ambiguous or assumed, for each field that the card did not state."""
    notes: list[str] = field(default_factory=list)
    prepared: Tensors = field(default_factory=dict)
    """What its task has worked out from the model."""

    @property
    def bundled(self) -> bool:
        """Whether its source is a name, and not a path."""
        return not Path(self.source).is_absolute()

    @property
    def hashes(self) -> dict[str, str]:
        hashes = {"checkpoint": self.checkpoint_hash, "card": digest(json.dumps(self.card, sort_keys=True).encode())}
        if self.target is not None:
            hashes["target"] = digest(repr(self.target.shape).encode() + self.target.tobytes())
        return hashes

    def to_bytes(self) -> bytes:
        plain = {part.name: getattr(self, part.name) for part in fields(self)}
        plain |= {"tensors": list(self.tensors), "prepared": list(self.prepared), "target": encode_array(self.target)}
        stream = io.BytesIO()
        np.savez(
            stream, np.frombuffer(json.dumps(plain).encode(), np.uint8), *self.tensors.values(), *self.prepared.values()
        )
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Subject":
        head, *arrays = np.load(io.BytesIO(data)).values()
        plain = json.loads(head.tobytes())
        rest = iter(arrays)
        plain |= {part: dict(zip(plain[part], rest, strict=False)) for part in ("tensors", "prepared")}
        return cls(**plain | {"target": decode_array(plain["target"])})


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.safetensors"))


def locate(checkpoint: str | Path) -> Path:
    """The file that a path or a bundled name stands for."""
    path = Path(checkpoint).expanduser()
    if path.is_file():
        return path.absolute()
    if str(checkpoint) in bundled_names():
        return BUNDLED / f"{checkpoint}.safetensors"
    if path.is_dir():
        raise InputError(f"{checkpoint} is a folder. Name a checkpoint file in it.")
    hint = "" if path.suffix else f" Nor is it a bundled name. {suggestion(path.name, bundled_names())}"
    raise InputError(f"{checkpoint} does not exist.{hint}")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def encode_array(array: Floats | None) -> str | None:
    if array is None:
        return None
    stream = io.BytesIO()
    np.savez_compressed(stream, array)
    return base64.b64encode(stream.getvalue()).decode()


def decode_array(text: str | None) -> Floats | None:
    return None if text is None else np.load(io.BytesIO(base64.b64decode(text)))["arr_0"]

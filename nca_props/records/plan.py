"""What a task asks to have tested and measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nca_props.records.condition import Condition
from nca_props.records.domain import Value


@dataclass(frozen=True)
class Claim:
    """Everywhere in `region`, survival probability is at least `probability`."""

    name: str
    topic: str
    """Which shipped property tests it."""
    capability: str
    statement: str
    """What the model does, to follow "does not": "repair slices up to 30%"."""
    region: Mapping[str, Any]
    """Keyword arguments of `strategies.conditions`."""
    probability: float
    note: str = ""
    built_in: bool = False
    """It is claimed of every model, whatever the card says."""


@dataclass(frozen=True)
class Control:
    """A condition that must hold before another can be blamed for a failure."""

    name: str
    condition: Condition
    advice: str


@dataclass(frozen=True)
class MatrixGroup:
    """Rows of the generalization matrix that move the same axis, by label."""

    name: str
    rows: Mapping[str, Mapping[str, Value]]


@dataclass(frozen=True)
class MapGrid:
    """A grid of conditions to map survival over."""

    name: str
    title: str
    x_title: str
    y_title: str
    xs: tuple[float, ...]
    ys: tuple[float, ...]
    at: Callable[[float, float], Mapping[str, Value]]
    spatial: bool = False
    """Both coordinates are cells from the training seed, y down."""


@dataclass(frozen=True)
class CombinedRay:
    """A ray to try together with others."""

    name: str
    cost: float = 20.0
    """As for a ray. Hunts are the longest items, and are started first."""


@dataclass(frozen=True)
class Placement:
    """Choices that a ray's trials normally leave to their rng, to be searched for the worst."""

    name: str
    ray: str
    region: Mapping[str, Any]
    plane: MapGrid | None = None
    """Mapped at the same level of the ray."""

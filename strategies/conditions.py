"""Whole conditions of one model."""

from typing import Any, Protocol

from hypothesis import strategies as st

from nca_props.records.condition import Condition
from nca_props.records.domain import Choice, Value
from nca_props.records.space import Space
from nca_props.strategies.levels import values


class HasSpace(Protocol):
    @property
    def space(self) -> Space: ...


def conditions(nca: HasSpace, /, **region: Any) -> st.SearchStrategy[Condition]:
    """Conditions in a region, which shrink toward the training condition. Axes that are not named stay as trained.

    Each axis takes a value, a `(low, high)` range, a list of choices or a strategy. Write a single canvas or seed
    offset as text (`"64x80"`, `"0,-12"`), since two numbers are a range for both coordinates.
    """
    nca.space.require_effect(region)
    drawn = {key: _strategy(nca.space, key, given) for key, given in region.items()}
    return st.tuples(*drawn.values()).map(lambda row: nca.space.condition(dict(zip(drawn, row, strict=True))))


def wounds(nca: HasSpace, /, damage: Any = None, severity: Any = (0, 0.5)) -> st.SearchStrategy[Condition]:
    """One wound of any geometry, placed by the trial's rng. Shrinks toward a small circle."""
    return conditions(nca, damage=damage or _geometries(nca), severity=severity)


def wound_sequences(
    nca: HasSpace, /, damage: Any = None, severity: Any = (0.05, 0.3), most: int = 6
) -> st.SearchStrategy[Condition]:
    """Wounds one after another. Shrinks to the shortest sequence, then to the smallest wounds."""
    cut = st.tuples(
        _strategy(nca.space, "damage", damage or _geometries(nca)), _strategy(nca.space, "severity", severity)
    )
    return conditions(nca, wounds=st.lists(cut, min_size=1, max_size=most))


def _strategy(space: Space, key: str, given: Any) -> st.SearchStrategy[Value]:
    axis = space.axis(key)
    return given if isinstance(given, st.SearchStrategy) else values(axis, given, axis.origin)


def _geometries(nca: HasSpace) -> tuple[str, ...]:
    domain = nca.space.axis("damage").domain
    assert isinstance(domain, Choice)
    return domain.options

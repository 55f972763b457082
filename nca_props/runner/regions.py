"""Reading a card's [training] and [claims] tables against a task's axes."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from nca_props.model.card import SURVIVAL
from nca_props.records.axis import Axis, slug
from nca_props.records.domain import Value
from nca_props.records.errors import InputError
from nca_props.records.plan import Claim
from nca_props.records.space import Space

Wording = Callable[[Mapping[str, Any]], tuple[str, str, str]]
"""A claim's topic, capability and statement, from its region."""

PROBABILITY = Axis("probability", "probability", SURVIVAL, 0.9)


def read_training(table: Mapping[str, Any], space: Space) -> dict[str, tuple[Value, ...]]:
    """By axis, what training drew. An empty list says that it never used the axis."""
    try:
        return {key: space.axis(key).extent(given) if given != [] else () for key, given in table.items()}
    except InputError as error:
        raise InputError(f"[training] {error}") from None


def read_claims(
    tables: Mapping[str, Mapping[str, Any]], space: Space, wording: Wording, built_in: list[Claim], written: bool
) -> list[Claim]:
    """The built-in claims, then one for each table. The first gives the default probability.

    A default claim that the model cannot be run under is not applicable. One that the user has `written` is refused.
    """
    claims = list(built_in)
    for title, table in tables.items():
        region, probability = _read_claim(title, table, space, built_in[0].probability, written)
        name = slug(title)[:80] or "claim"
        while name in {claim.name for claim in claims}:
            name += "_"
        claims.append(Claim(name, *wording(region), region, probability))
    return claims


def _read_claim(
    name: str, table: Mapping[str, Any], space: Space, probability: float, written: bool
) -> tuple[dict[str, Any], float]:
    """A claim's region, once each of its corners is known to be a condition, and its probability."""
    region = {key: given for key, given in table.items() if key != PROBABILITY.key}
    try:
        space.require_effect(region)
        extents = {key: space.axis(key).extent(given) for key, given in region.items()}
        for key, extent in extents.items():
            if not extent:
                raise InputError(f"{key} = [] leaves nothing to test.")
        for corner in product(*extents.values()):
            condition = space.condition(dict(zip(extents, corner, strict=True)))
            if written and (reason := space.fixed_because(condition)):
                raise InputError(f"cannot be tested: {reason}. Take that axis out of the claim.")
        return region, PROBABILITY.parse(table.get(PROBABILITY.key, probability))
    except InputError as error:
        raise InputError(f"[claims.{name}] {error}") from None


def region_text(region: Mapping[str, Any], space: Space) -> str:
    """As in "noise 0 to 0.05; padding zeros, circular"."""
    parts = []
    for key, given in region.items():
        axis = space.axis(key)
        shown = dict.fromkeys(map(axis.domain.show, axis.extent(given)))
        text = (" to " if axis.ordered else ", ").join(shown)
        parts.append(axis.title if text == "true" else f"{axis.title} {text}")
    return "; ".join(parts)

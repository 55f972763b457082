"""Marks that give a property one item for each thing that the model's task plans."""

from collections.abc import Callable, Mapping
from inspect import signature

import pytest

from nca_props.harness import Harness
from nca_props.records.plan import Claim

Property = Callable[..., None]

_TOPICS: dict[Property, str | None] = {}


def each(argument: str, select: Callable[[Harness], Mapping[str, object]]) -> pytest.MarkDecorator:
    return pytest.mark.nca_each(argument, select)


def each_claim(topic: str | None = None) -> Callable[[Property], Property]:
    """Call a property with the region of each claim that it tests, as `parametrize` would.

    A claim goes to the first property that takes just its axes, and that names its topic or none.
    """

    def decorate(body: Property) -> Property:
        def select(nca: Harness) -> dict[str, Claim]:
            return {claim.name: claim for claim in nca.runner.claims() if _property_for(claim) is body}

        def test(nca: Harness, claim: Claim) -> None:
            nca.claim = claim
            body(nca, **claim.region)

        _TOPICS[body], test.__name__, test.__doc__ = topic, body.__name__, body.__doc__
        return each("claim", select)(test)

    return decorate


def _property_for(claim: Claim) -> Property:
    return next(body for body, topic in _TOPICS.items() if topic in (None, claim.topic) and _takes(body, claim))


def _takes(body: Property, claim: Claim) -> bool:
    try:
        signature(body).bind(None, **claim.region)
    except TypeError:
        return False
    return True

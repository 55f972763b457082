"""Marks that give a property one item for each thing that the model's task plans."""

from collections.abc import Callable, Mapping
from functools import partial

import pytest

from nca_props.harness import Harness, work


def each(argument: str, select: Callable[[Harness], Mapping[str, object]]) -> pytest.MarkDecorator:
    return pytest.mark.nca_each(argument, select)


def each_claim(task: str | None, topic: str) -> pytest.MarkDecorator:
    """The claims of one topic, as the argument `claim`."""
    return each("claim", partial(work.claims, task=task, topic=topic))

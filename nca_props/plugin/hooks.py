"""Hooks that a user's conftest.py can implement."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from nca_props.model.custom import Custom


@pytest.hookspec(firstresult=True)
def pytest_nca_custom(config: pytest.Config) -> "Custom | None":
    """Your own module, score, seed, wounds or axes. Called once in each process."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def zoo():
    """Published checkpoints and reference tables, which are not part of the project."""
    folder = os.environ.get("NCA_PROPS_ZOO")
    if not folder:
        pytest.skip("needs outside checkpoints: set NCA_PROPS_ZOO to their folder")
    return Path(folder)

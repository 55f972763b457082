"""The `nca` object outside pytest."""

from pathlib import Path

from nca_props.harness.harness import Harness
from nca_props.model.custom import Custom
from nca_props.model.subject import DEFAULT_CHECKPOINT
from nca_props.tasks.registry import load_subject


def load(
    checkpoint: str | Path = DEFAULT_CHECKPOINT,
    target: str | Path | None = None,
    custom: Custom | None = None,
    *,
    profile: str = "default",
    rng: int = 0,
    device: str = "cpu",
) -> Harness:
    """The `nca` object for a checkpoint, outside pytest."""
    return Harness(load_subject(checkpoint, target, custom), custom, profile, rng, device)

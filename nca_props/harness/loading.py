"""The `nca` object outside pytest."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from nca_props.harness.harness import Harness
from nca_props.model.custom import Custom
from nca_props.records.errors import InputError
from nca_props.tasks.registry import load_subject


def load(
    checkpoint: Any = None,
    target: Any = None,
    custom: Custom | None = None,
    *,
    task: Any = None,
    card: Mapping[str, Any] | None = None,
    profile: str = "default",
    rng: int = 0,
    device: Any = "cpu",
) -> Harness:
    """The `nca` object for a checkpoint's path, a bundled name, or a live module with the weights that it holds.

    `target` is a path or an image, `task` a Task of your own, and `card` gives fields as a card's file would.
    """
    custom = custom or Custom()
    if callable(checkpoint):
        if custom.module is not None:
            raise InputError("load was given a module twice: as its first argument, and in Custom(module=...).")
        checkpoint, custom = None, replace(custom, module=checkpoint)
    elif not isinstance(checkpoint, str | PathLike | None):
        raise InputError(f"load takes a path, a bundled name or a module, not a {type(checkpoint).__name__}.")
    custom = custom if task is None else replace(custom, task=task)
    named = Path(checkpoint) if isinstance(checkpoint, PathLike) else checkpoint
    return Harness(load_subject(named, target, custom, card), custom, profile, rng, str(device))

"""Calling the user's own code: what it takes, and seeding what it draws."""

import inspect
import random
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

GENERATORS = "torch", "numpy", "random"


def parameters(code: Any) -> dict[str, inspect.Parameter]:
    """The named parameters of a function, a constructor or a module's forward."""
    try:
        signature = inspect.signature(code.forward if isinstance(code, nn.Module) else code)
    except ValueError:  # TorchScript has none.
        return {}
    return {name: p for name, p in signature.parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def required_parameters(code: Any) -> list[str]:
    return [name for name, parameter in parameters(code).items() if parameter.default is parameter.empty]


@contextmanager
def seeded(rng: int, device: str = "cpu", generators: Collection[str] = GENERATORS) -> Iterator[None]:
    """Seed global generators, and put them back as they were."""
    torches = [torch.default_generator] * ("torch" in generators)
    if torches and device != "cpu":
        torch.cuda.init()
        torches.append(torch.cuda.default_generators[torch.device(device).index or 0])
    controls: list[Any] = [(each.get_state, each.manual_seed, each.set_state) for each in torches]
    if "numpy" in generators:
        controls.append((np.random.get_state, lambda rng: np.random.seed(rng % 2**32), np.random.set_state))
    if "random" in generators:
        controls.append((random.getstate, random.seed, random.setstate))
    states = [get() for get, _, _ in controls]
    for _, seed, _ in controls:
        seed(rng)
    try:
        yield
    finally:
        for (_, _, put), state in zip(controls, states, strict=True):
            put(state)

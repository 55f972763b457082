"""Standing in for the random functions of torch and numpy while the user's code runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from threading import get_ident
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

Kind: TypeAlias = Literal["uniform", "normal"]
Supply: TypeAlias = Callable[[Kind, Sequence[int]], Tensor]
"""Makes the next draw of a call, in the given shape."""
Exchanges: TypeAlias = Mapping[tuple[Any, str], Callable[..., Any]]
"""By a library and a name in it, a stand-in that takes a supply before the function's own arguments."""


def _sized(kind: Kind) -> Callable[..., Tensor]:
    def draw(supply: Supply, *sides: Any, size: Any = None, dtype: Any = None, **_: Any) -> Tensor:
        shape = size if size is not None else sides[0] if isinstance(sides[0], Sequence) else sides
        return supply(kind, tuple(shape)).to(dtype or torch.float32)

    return draw


def _like(kind: Kind) -> Callable[..., Tensor]:
    return lambda supply, input, dtype=None, **_: supply(kind, input.shape).to(dtype or input.dtype)


def _uniform(supply: Supply, like: Tensor, low: float = 0.0, to: float = 1.0, **more: Any) -> Tensor:
    low = more.get("from", low)
    return like.copy_(supply("uniform", like.shape) * (to - low) + low)


def _normal(supply: Supply, mean: Any = 0.0, std: Any = 1.0, size: Any = None, **_: Any) -> Tensor:
    shape = size or np.broadcast_shapes(*(part.shape for part in (mean, std) if isinstance(part, Tensor)))
    return torch.as_tensor(supply("normal", shape) * std + mean)


def _bernoulli(supply: Supply, input: Tensor, p: Any = None, **_: Any) -> Any:
    return (supply("uniform", input.shape) < (input if p is None else p)).to(input.dtype)


def _dropout(supply: Supply, input: Tensor, p: float = 0.5, *_: Any, inplace: bool = False, **__: Any) -> Any:
    """It stays on in eval mode: a model that was trained to fire through it is another model without it."""
    if not p:
        return input
    kept = (supply("uniform", input.shape) < 1 - p) / (1 - p or 1)
    return input.mul_(kept) if inplace else input * kept


def _integers(supply: Supply, *numbers: Any, dtype: Any = None, **named: Any) -> Any:
    *low, high, size = *numbers, *(named[key] for key in ("low", "high", "size") if key in named)
    return (supply("uniform", size) * (high - sum(low))).floor().add(sum(low)).to(dtype or torch.int64)


STAND_INS: dict[Any, Callable[..., Tensor]] = {
    torch.rand: _sized("uniform"),
    torch.randn: _sized("normal"),
    torch.rand_like: _like("uniform"),
    torch.randn_like: _like("normal"),
    torch.randint: _integers,
    torch.normal: _normal,
    Tensor.uniform_: _uniform,
    Tensor.normal_: lambda supply, like, mean=0.0, std=1.0, **_: like.copy_(_normal(supply, mean, std, like.shape)),
    torch.bernoulli: _bernoulli,
    Tensor.bernoulli: _bernoulli,
    Tensor.bernoulli_: lambda supply, like, p=0.5, **_: like.copy_(_bernoulli(supply, like, p)),
    F.dropout: _dropout,
    torch.dropout: _dropout,
}
OTHER_DROPOUTS = {F.dropout1d, F.dropout2d, F.dropout3d, F.alpha_dropout, F.feature_alpha_dropout}


def _through_numpy(kind: Kind, supply: Supply, size: Any = None) -> Any:
    with torch._C.DisableTorchFunction():
        return supply(kind, () if size is None else np.atleast_1d(size).astype(int).tolist()).double().cpu().numpy()[()]


NUMPY: Exchanges = {
    (np.random, "rand"): lambda supply, *size: _through_numpy("uniform", supply, size),
    (np.random, "randn"): lambda supply, *size: _through_numpy("normal", supply, size),
    (np.random, "random"): partial(_through_numpy, "uniform"),
    (np.random, "random_sample"): partial(_through_numpy, "uniform"),
}
"""numpy has no hook for its draws."""
TORCH: Exchanges = {
    (owner, name): STAND_INS[getattr(owner, name)]
    for owner, name in ((torch, "rand"), (torch, "rand_like"), (torch, "randn"), (torch, "randn_like"), (F, "dropout"))
}
"""Enough for most modules, and a tenth of a step quicker than `OnDevice`, which sees every operation."""


class OnDevice(TorchFunctionMode):
    """Within it, whatever device the user's code names is ours, and given a supply, torch's draws come from that."""

    def __init__(self, device: str, supply: Supply | None = None) -> None:
        super().__init__()
        self._device, self._supply = device, supply

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # A generator of the module's own may be meant to repeat its draws.
        if function in STAND_INS and self._supply and kwargs.get("generator") is None:
            return STAND_INS[function](self._supply, *args, **kwargs)
        if function is Tensor.cuda:
            return args[0].to(self._device)
        if function is Tensor.to:
            args = [self._device if isinstance(part, str | torch.device) else part for part in args]
        elif function in OTHER_DROPOUTS:
            kwargs = kwargs | {"training": True}
        return function(*args, **(kwargs | {"device": self._device} if "device" in kwargs else kwargs))


@contextmanager
def exchanged(exchanges: Exchanges, supply: Supply) -> Iterator[None]:
    """Other threads, such as those that load a user's data, still get the real functions."""
    originals, thread = {place: getattr(*place) for place in exchanges}, get_ident()

    def draw(place: tuple[Any, str], /, *args: Any, **kwargs: Any) -> Any:
        ours = get_ident() == thread and kwargs.get("generator") is None
        return exchanges[place](supply, *args, **kwargs) if ours else originals[place](*args, **kwargs)

    for place in exchanges:
        setattr(*place, partial(draw, place))
    try:
        yield
    finally:
        for place, original in originals.items():
            setattr(*place, original)

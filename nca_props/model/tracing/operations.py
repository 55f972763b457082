"""The operations that a trace reads directly. Each gives the shadow of its result."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from nca_props.model.program import Function, Linear, Map, Reduce
from nca_props.model.tracing.lowering import windows
from nca_props.model.tracing.shadows import NotLocal
from nca_props.model.tracing.writer import Operand, Writer

INDICES = {"index": 1, "index_put": 1, "index_select": 2, "gather": 2}
"""Moves that take indices, and where."""
FILLS = {"constant_pad_nd": 2, "fill": 1}
"""Moves that take a number to fill with, and where."""
MOVES = {
    "clone", "cat", "stack", "roll", "repeat", "flip", "rot90", "im2col", "reflection_pad2d", "replication_pad2d",
    "zero", "channel_shuffle", *INDICES, *FILLS,
}  # fmt: skip
"""Operations that copy elements without computing. They are run on the shadows too."""


def read(writer: Writer, op: Any, name: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Tensor:
    def operand(tensor: Tensor, laid: Callable[[Tensor], Tensor]) -> Operand:
        return Operand(laid(writer.shadows.of(tensor)), laid(tensor.detach().float()))

    if name in MOVES:
        return _moved(writer, op, name, args, kwargs)
    if name in get_args(Function) and not any(kwargs.values()):
        parts = torch.broadcast_tensors(*map(torch.as_tensor, args))
        return writer.compute([operand(part, lambda t: t[..., None]) for part in parts], 1, lambda r: Map(name, r))
    if name in ("sum", "amax", "amin"):
        dims = (args[1:] and args[1]) or list(range(args[0].ndim))
        runs = operand(args[0], lambda t: t.movedim(dims, list(range(-len(dims), 0))).flatten(-len(dims)))
        return writer.compute([runs], 1, lambda reads: Reduce(name, reads[0], len(reads[0]) // runs.ids.shape[-1]))
    if name == "convolution" and not (args[6] or args[0].ndim != 4 or any(map(writer.shadows.traced, args[1:3]))):
        x, weight, bias, stride, padding, dilation, *_, groups = args

        def patches(tensor: Tensor) -> Any:
            seen = windows(tensor, weight.shape[2:], stride, padding, dilation)
            return seen.unflatten(1, (groups, -1)).movedim(2, -2).flatten(-2)

        return _linear(writer, operand(x, patches), weight.flatten(1).unflatten(0, (groups, -1)), bias).movedim(-1, 2)
    if name in ("mm", "addmm"):
        return _linear(writer, operand(args[-2], lambda t: t), args[-1].T[None], args[0] if name == "addmm" else None)
    raise NotLocal(f"calls {name}, which a cell program does not have")


def _moved(writer: Writer, op: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Tensor:
    shadows = list(tree_map_only(Tensor, lambda tensor: writer.shadows.of(tensor).clone(), tuple(args)))
    if at := INDICES.get(name):
        if any(map(writer.shadows.traced, tree_leaves(args[at]))):
            raise NotLocal("picks elements by the state")
        shadows[at] = args[at]
    if (at := FILLS.get(name, len(args))) < len(args) and not isinstance(args[at], Tensor):
        shadows[at] = 0
    moved: Tensor = op(*shadows, **kwargs)
    return moved


def _linear(writer: Writer, operand: Operand, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`weight` is [groups, outputs, inputs]. Channels that were folded into the batch each get a copy of it."""
    offsets = torch.zeros(weight.shape[:2]).flatten() if bias is None else bias

    def linear(reads: Any) -> Linear:
        copies = len(reads[0]) // (len(weight) * weight.shape[2])
        parts = weight.repeat(copies, 1, 1), offsets.repeat(copies)
        return Linear(reads[0], *(part.detach().float().numpy() for part in parts))

    return writer.compute([operand], weight.shape[1], linear)

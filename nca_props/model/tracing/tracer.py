"""Run a step once, and write down each of its operations as an instruction for one cell."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map

from nca_props.model.interface import Draws
from nca_props.model.own.samples import SampleDraws, lively
from nca_props.model.program import Draw, Function, Linear, Map, Program, Reduce, State
from nca_props.model.tracing.lowering import RULES, windows
from nca_props.model.tracing.shadows import LOST, NotLocal, Shadows
from nca_props.model.tracing.writer import Operand, Writer

MOVES = {
    "clone", "cat", "stack", "roll", "repeat", "flip", "rot90", "index", "index_select", "gather", "im2col", "index_put",
    "constant_pad_nd", "reflection_pad2d", "replication_pad2d", "fill", "zero", "channel_shuffle",
}  # fmt: skip
"""Operations that copy elements without computing. They are run on the shadows too."""
FILLS = {"constant_pad_nd": 2, "fill": 1}
"""Where a move takes a number that becomes an element."""
INDICES = {"index": 1, "index_put": 1, "index_select": 2, "gather": 2}
"""Where a move takes indices."""
NO_READING = r"_like$|^new_|^_unsafe_view$"
TO_PYTHON = {
    Tensor.item,
    Tensor.tolist,
    Tensor.numpy,
    Tensor.__array__,
    Tensor.__bool__,
    Tensor.__int__,
    Tensor.__float__,
}
NOT_THE_USERS = str(Path(torch.__file__).parent), str(Path(__file__).parents[2]), "<"


@dataclass(frozen=True, eq=False)
class Trace:
    program: Program
    """After a refusal it is only a sketch, good for facts such as the padding, and its output may be empty."""
    refusal: str | None
    """Where the first line is that no cell program can express, and what it does."""


def trace(step: Callable[[Tensor, Draws], Tensor], channels: int, grid: tuple[int, ...]) -> Trace:
    draws, state = SampleDraws(grid), lively(channels, grid)
    tracer = Tracer(Writer(grid, draws.fires()[0, 0].numpy()))
    tracer.writer.field(state, State(channels))
    with ReadsByPython(tracer.read_by_python), tracer:
        result = step(state, TracedDraws(draws, tracer.writer))
    try:
        output = tracer.writer.output(result)
    except NotLocal as error:
        output, tracer.refusal = (), tracer.refusal or f"Its result {error}"
    return Trace(Program(tuple(tracer.writer.instructions), output), tracer.refusal)


class ReadsByPython(TorchFunctionMode):
    """Reports each tensor whose numbers leave torch, as they do in an `if`."""

    def __init__(self, report: Callable[[Tensor], None]) -> None:
        super().__init__()
        self._report = report

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in TO_PYTHON:
            with _disable_current_modes():
                self._report(args[0])
        return function(*args, **(kwargs or {}))


class TracedDraws:
    """The fire mask is left untraced. The writer knows it by its pattern, whatever the module has done to it."""

    def __init__(self, draws: SampleDraws, writer: Writer) -> None:
        self.rngs, self.step, self._draws, self._writer = draws.rngs, draws.step, draws, writer

    def fires(self) -> Tensor:
        with _disable_current_modes():
            return self._draws.fires()

    def uniform(self, number: int, width: int = 1) -> Tensor:
        return self._drawn(Draw("uniform", number, width))

    def normal(self, number: int, width: int = 1) -> Tensor:
        return self._drawn(Draw("normal", number, width))

    def _drawn(self, draw: Draw) -> Tensor:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            return self._writer.field(getattr(self._draws, draw.kind)(draw.index, draw.width), draw)


class Tracer(TorchDispatchMode):
    """It goes on after a refusal, taking what it could not read for a constant."""

    def __init__(self, writer: Writer) -> None:
        super().__init__()
        self.writer, self.shadows = writer, writer.shadows
        self.refusal: str | None = None
        self._positions = Shadows((self.shadows.height, self.shadows.width))
        """Marks the constants that were computed from a cell's row or column."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise torch imports its compiler, which takes longer than the trace.
        return False

    def read_by_python(self, tensor: Tensor) -> None:
        if self.shadows.traced(tensor):
            self._refuse("reads the state or a draw from Python, where it may branch on it")

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, op.overloadpacket.__name__
        # torch has taken these apart in the user's code by now, but not in the rules' own.
        if op.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd):
            with self:
                return op.decompose(*args, **kwargs)
        name = name[:-1] if name.endswith("_") and not name.endswith("__") else name
        if torch.Tag.nondeterministic_seeded in op.tags and "attention" not in name:
            self._refuse("draws random numbers that are not one for each cell")
        with torch._C.DisableTorchFunction():
            operands = tree_leaves((args, kwargs))
            traced, placed = (any(map(marks.traced, operands)) for marks in (self.shadows, self._positions))
            # A small canvas does not show what happens far from its corner, but the code gives itself away.
            if (traced and placed and name not in INDICES) or (name == "slice" and self._beyond_the_canvas(*args)):
                self._refuse("depends on a cell's position")
            if not traced or op.is_view or torch.Tag.inplace_view in op.tags or re.search(NO_READING, name):
                result = op(*args, **kwargs)
                sides = self.shadows.height, self.shadows.width
                if isinstance(result, Tensor) and (placed or (name in ("arange", "linspace") and len(result) in sides)):
                    self._positions.of(result).fill_(1)
                return result
            # The ids come first, since the operation may overwrite its operands.
            try:
                ids = self._ids(op, name, args, {key: value for key, value in kwargs.items() if key != "out"})
            except NotLocal as error:
                self._refuse(str(error))
                ids = [torch.zeros(())]
            result = op(*args, **kwargs)
            parts = [part for part in tree_leaves(result) if isinstance(part, Tensor)]
            for part, shadow in zip(parts, [*ids, *[torch.tensor(LOST)] * len(parts)], strict=False):
                self.shadows.of(part).copy_(shadow.reshape(part.shape) if shadow.ndim else shadow)
            if self.writer.varied:
                self._refuse("uses a constant that is not the same in every cell")
        return result

    def _ids(self, op: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Tensor]:
        """The shadows of the operation's results."""
        lowered = self._lowered(name, args, kwargs)
        if lowered is not None:
            return [self.shadows.of(part).clone() for part in tree_leaves(lowered)]
        if name in MOVES:
            return [self._moved(op, name, args, kwargs)]
        if name in get_args(Function) and not any(kwargs.values()):
            parts = torch.broadcast_tensors(*(torch.as_tensor(part) for part in args))
            operands = [self._operand(part, lambda t: t[..., None]) for part in parts]
            return [self.writer.compute(operands, 1, lambda reads: Map(name, reads))]  # type: ignore[arg-type]
        if name in ("sum", "amax", "amin"):
            x, dims = args[0], (args[1:] and args[1]) or list(range(args[0].ndim))
            runs = self._operand(x, lambda t: t.movedim(dims, list(range(-len(dims), 0))).flatten(-len(dims)))
            length = runs.ids.shape[-1]
            return [self.writer.compute([runs], 1, lambda reads: Reduce(name, reads[0], len(reads[0]) // length))]  # type: ignore[arg-type]
        if name == "convolution" and not (args[6] or args[0].ndim != 4 or any(map(self.shadows.traced, args[1:3]))):
            x, weight, bias, stride, padding, dilation, *_, groups = args

            def patches(t: Tensor) -> Tensor:
                seen = windows(t, weight.shape[2:], stride, padding, dilation)
                return seen.unflatten(1, (groups, -1)).movedim(2, -2).flatten(-2)

            ids = self._linear(self._operand(x, patches), weight.flatten(1).unflatten(0, (groups, -1)), bias)
            return [ids.movedim(-1, 2)]
        if name in ("mm", "addmm"):
            return [self._linear(self._operand(args[-2], lambda t: t), args[-1].T[None], (*args[:-2], None)[0])]
        raise NotLocal(f"calls {name}, which is not an operation on a cell and its neighbours that can be read")

    def _lowered(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """The operation's result by way of simpler ones, if it has a rule."""
        traced = [self.shadows.traced(part) for part in args]
        masked = name == "index_put" and [part for part in args[1] if self.shadows.traced(part)]
        with self:
            if (
                masked
                and args[2].numel() == 1
                and masked[0] is args[1][-1]
                and not any(p is not None for p in args[1][:-1])
            ):
                trailing = args[0].ndim - len(args[1]) + 1 - masked[0].ndim
                return torch.where(masked[0][..., *[None] * trailing], args[2], args[0])
            if name == "convolution" and args[0].ndim == 3 and not args[6]:
                sides = [[first, *part] for first, part in zip((1, 0, 1), args[3:6], strict=True)]
                return torch.conv2d(args[0][:, :, None], args[1][:, :, None], args[2], *sides, args[8])
            if name == "addmm" and (kwargs or traced != [False, True, False] or args[0].ndim > 1):
                return kwargs.get("beta", 1) * args[0] + kwargs.get("alpha", 1) * args[1].mm(args[2])
            if name == "mm" and traced == [False, True]:
                return args[1].T.mm(args[0].T).T
            if name == "bmm" and not all(traced) and len(args[0]) == 1:
                return args[0][0].mm(args[1][0])
            if name == "bmm" or (name == "mm" and all(traced)):
                return (args[0][..., None, :] * args[1].mT[..., None, :, :]).sum(-1)
            return RULES[name](*args, **kwargs) if name in RULES else None

    def _moved(self, op: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Tensor:
        indices = INDICES.get(name)
        if indices and any(map(self.shadows.traced, tree_leaves(args[indices]))):
            raise NotLocal("picks elements by the state")

        def shadow(at: int, part: Any) -> Any:
            if at == FILLS.get(name) and not isinstance(part, Tensor):
                return 0
            return (
                part
                if at == indices
                else tree_map(lambda t: self.shadows.of(t).clone() if isinstance(t, Tensor) else t, part)
            )

        return op(*(shadow(at, part) for at, part in enumerate(args)), **kwargs)  # type: ignore[no-any-return]

    def _linear(self, operand: Operand, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Channels that were folded into the batch each get the same weights."""

        def linear(reads: Any) -> Linear:
            copies = len(reads[0]) // (len(weight) * weight.shape[2])
            offsets = torch.zeros(weight.shape[:2]).flatten() if bias is None else bias
            arrays = (part.detach().float().numpy() for part in (weight.repeat(copies, 1, 1), offsets.repeat(copies)))
            return Linear(reads[0], *arrays)

        return self.writer.compute([operand], weight.shape[1], linear)

    def _operand(self, tensor: Tensor, laid: Callable[[Tensor], Tensor]) -> Operand:
        return Operand(laid(self.shadows.of(tensor)), laid(tensor.detach().float()))

    def _beyond_the_canvas(self, tensor: Tensor, side: int = 0, start: Any = None, end: Any = None, *_: Any) -> bool:
        size = tensor.shape[side]
        far = any(bound and size + 1 < abs(bound) < 2**31 for bound in (start, end))
        return far and size in (self.shadows.height, self.shadows.width)

    def _refuse(self, reason: str) -> None:
        frame: Any = sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(NOT_THE_USERS):
            frame = frame.f_back
        self.refusal = self.refusal or f"Line {frame.f_lineno} of {Path(frame.f_code.co_filename).name} {reason}"

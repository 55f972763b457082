"""Run a step once, and write down each of its operations as an instruction for one cell."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from nca_props.model.interface import Draws
from nca_props.model.own.samples import SampleDraws, lively
from nca_props.model.program import Draw, Program, State
from nca_props.model.tracing.lowering import lowered
from nca_props.model.tracing.operations import INDICES, read
from nca_props.model.tracing.shadows import LOST, NotLocal, Shadows
from nca_props.model.tracing.writer import Writer

COMPOSITE = torch.DispatchKey.CompositeImplicitAutograd
SHAPE_ONLY = re.compile(r"_like$|^new_|^_unsafe_view$|^unsafe_split")
TO_PYTHON = {getattr(Tensor, name) for name in ("item", "tolist", "numpy", "__array__", "__bool__", "__float__")}
NOT_THE_USERS = str(Path(torch.__file__).parent), str(Path(__file__).parents[2] / "model"), "<"
LONGEST_SKETCH = 100


@dataclass(frozen=True, eq=False)
class Trace:
    program: Program
    """After a refusal it is only a sketch, good for facts such as the padding, and its output may be empty."""
    refusal: str | None
    """Where the first line is that no cell program can express, and what it does."""


def trace(step: Callable[[Tensor, Draws], Tensor], channels: int, grid: tuple[int, ...]) -> Trace:
    draws, state = SampleDraws(grid), lively(channels, grid)
    writer = Writer(grid, draws.fires()[0, 0].numpy())
    tracer, output = Tracer(writer), None
    try:
        writer.field(state, State(channels))
        with ReadsByPython(tracer.read_by_python), tracer:
            result = step(state, TracedDraws(draws, writer))
        output = writer.output(result)
    except Exception as error:  # The step has run before, so this is no reason not to run it as it is.
        tracer.refusal = tracer.refusal or f"Its step {_reason(error)}"
    return Trace(Program(tuple(writer.instructions), output or ()), tracer.refusal)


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
        self.rngs, self.step, self.fires, self._draws, self._writer = draws.rngs, 0, draws.fires, draws, writer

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
        super().__init__()  # type: ignore[no-untyped-call]
        self.refusal: str | None = None
        self._writer, self._shadows, self._sides = writer, writer.shadows, (writer.shadows.height, writer.shadows.width)
        self._positions = Shadows(self._sides)
        """Marks the constants that were computed from a cell's row or column."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise torch imports its compiler, which takes longer than the trace.
        return False

    def read_by_python(self, tensor: Tensor) -> None:
        if self._shadows.traced(tensor):
            self._refuse("reads the state or a draw from Python, where it may branch on it")

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, re.sub(r"(?<!_)_$", "", op.overloadpacket.__name__)
        if self.refusal and len(self._writer.instructions) > LONGEST_SKETCH:
            return op(*args, **kwargs)
        # torch has taken these apart in the user's code by now, but not in the code that lowers it.
        if torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), COMPOSITE):
            with self:
                return op._op_dk(COMPOSITE, *args, **kwargs)
        # Our own draws name their generator.
        if torch.Tag.nondeterministic_seeded in op.tags and not kwargs.get("generator") and "attention" not in name:
            self._refuse("draws random numbers that are not one for each cell")
        with torch._C.DisableTorchFunction():
            operands = tree_leaves((args, kwargs))
            traced, placed = (any(map(marks.traced, operands)) for marks in (self._shadows, self._positions))
            # A small canvas does not show what happens far from its corner, but the code gives itself away.
            if (traced and placed and name not in INDICES) or (name == "slice" and self._beyond_the_canvas(*args)):
                self._refuse("depends on a cell's position")
            if traced and not (op.is_view or torch.Tag.inplace_view in op.tags or SHAPE_ONLY.search(name)):
                return self._computed(op, name, args, kwargs)
            result = op(*args, **kwargs)
            if torch.is_tensor(result) and (placed or (name in ("arange", "linspace") and len(result) in self._sides)):
                self._positions.of(result).fill_(1)
            return result

    def _computed(self, op: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        # The ids come first, since the operation may overwrite its operands.
        try:
            named, traced = {key: kwargs[key] for key in kwargs.keys() - {"out"}}, list(map(self._shadows.traced, args))
            with self:
                simpler = lowered(name, args, named, traced)
            ids = [self._shadows.of(part).clone() for part in tree_leaves(simpler) if part is not None]
            ids = ids or [read(self._writer, op, name, args, named)]
        except Exception as error:
            self._refuse(_reason(error))
            ids = [torch.zeros(())]
        if self._writer.varied:
            self._refuse("uses a constant that is not the same in every cell")
        result = op(*args, **kwargs)
        for at, part in enumerate(filter(torch.is_tensor, tree_leaves(result))):
            shadow = ids[at] if at < len(ids) else torch.tensor(LOST)
            self._shadows.of(part).copy_(shadow.reshape(part.shape) if shadow.ndim else shadow)
        return result

    def _beyond_the_canvas(self, tensor: Tensor, side: int = 0, start: Any = None, end: Any = None, *_: Any) -> bool:
        size = tensor.shape[side]
        return size in self._sides and any(bound and size + 1 < abs(bound) < 2**31 for bound in (start, end))

    def _refuse(self, reason: str) -> None:
        frame: Any = sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(NOT_THE_USERS):
            frame = frame.f_back
        self.refusal = self.refusal or f"Line {frame.f_lineno} of {Path(frame.f_code.co_filename).name} {reason}"


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, NotLocal) else f"could not be followed ({type(error).__name__})"

"""Finding out how a user's module is called, and what it does with a fire rate, by calling it."""

import re
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from nca_props.engine.own_step import OwnStep
from nca_props.model.arrays import Tensors
from nca_props.model.calling import Calling, Dial
from nca_props.model.own_code import blamed_on, parameters
from nca_props.model.rule import ALPHA
from nca_props.records.errors import InputError

WRAP_IT = "Write a subclass or a function that takes the state alone and returns the next one."
MOST_CHANNELS = 256
CELLS = 40_000
"""How many cells a fire rate is measured on: enough to tell it to 0.01."""


@dataclass(frozen=True, eq=False)
class Probed:
    step: OwnStep
    canvas: tuple[int, int]
    """One that it accepts."""
    inputs: dict[str, float]
    fire_rate: float = 1.0
    """The share of cells that fire when it is given no rate."""
    wraps: bool = False

    def __call__(self, state: Tensor, rng: int, fire_rate: float | None = None, **more: float) -> Tensor:
        return self.step(state, rng, fire_rate, **self.inputs, **more)

    def lively(self, canvas: tuple[int, int] | None = None) -> Tensor:
        """A random state in which every cell is alive, and stays so if it does not fire."""
        shape = 1, self.step.calling.channels, *(canvas or self.canvas)
        return 0.4 + 0.2 * torch.rand(shape, generator=torch.Generator().manual_seed(0))

    def share(self, cells: int, fire_rate: float | None = None) -> float:
        state = self.lively()
        steps = range(-(-cells // state[0, 0].numel()))
        return float(
            torch.cat([self(state, rng, fire_rate)[:, ALPHA] != state[:, ALPHA] for rng in steps]).float().mean()
        )

    def calling(self, **changes: Any) -> "Probed":
        return replace(self, step=replace(self.step, calling=self.step.calling.model_copy(update=changes)))


def probe(module: Any, tensors: Tensors, canvases: list[tuple[int, int]], inputs: dict[str, float]) -> Probed:
    """`canvases` are the sizes to try, and `inputs` the training levels of the user's axes."""
    probed = _accepted(module, tensors, canvases, inputs)
    with blamed_on("Your module"):
        state = probed.lively()
        if not torch.equal(probed(state, 1).nan_to_num(), probed(state, 1).nan_to_num()):
            raise InputError(
                "Your module gave two results for one state and one rng, so no trial could be replayed. It must keep "
                "nothing between calls, and draw from the global generators of torch, numpy or random."
            )
        share = probed.share(CELLS)
        nearest = round(share * 20) / 20
        if share < 0.001:
            raise InputError("Your module changed no cell's alpha (channel 3) in a state full of living cells.")
        probed = replace(probed, fire_rate=nearest if nearest and abs(share - nearest) < 0.01 else round(share, 3))
        probed = replace(probed, wraps=_wraps(probed))
    probed = probed.calling(dial=_dial(probed))
    fixed = {"padding": "your module does its own padding", "angle": "your module does its own perception"}
    if not probed.step.calling.dial:
        fixed["fire_rate"] = (
            f"your module fires {probed.fire_rate:.0%} of its cells, and no argument or attribute changes that"
        )
    if not _differs(probed, state, step_size=0.5):
        fixed["step_size"] = "your module takes no step_size"
    if not _runs(probed, probed.lively((probed.canvas[0] + 5, probed.canvas[1] + 2))):
        fixed["canvas"] = "your module does not run on other canvases"
    return probed.calling(fixed=fixed)


def numbers_of(module: Any) -> dict[str, float]:
    """The attributes of a module and its children that could be a probability or a threshold."""
    parts = module.named_modules() if isinstance(module, nn.Module) else ()
    named = {f"{path}.{key}".lstrip("."): value for path, part in parts for key, value in vars(part).items()}
    return {name: value for name, value in named.items() if type(value) in (int, float) and 0 <= value <= 1}


def _accepted(module: Any, tensors: Tensors, canvases: list[tuple[int, int]], inputs: dict[str, float]) -> Probed:
    """The first layout, channel count and canvas for which it returns a state."""
    weights = [part.shape for part in module.state_dict().values()] if isinstance(module, nn.Module) else []
    shapes = [shape for shape in weights or (array.shape for array in tensors.values()) if shape]
    sides = [side for shape in reversed(shapes) for side in shape if ALPHA < side <= MOST_CHANNELS]
    # A learned map of positions gives away the one canvas that the module runs on.
    maps = [(shape[-2], shape[-1]) for shape in shapes if len(shape) > 2 and min(shape[-2:]) >= 16]
    arguments, first = _arguments(module, inputs), None
    for canvas, channels, last in product(dict.fromkeys(canvases + maps), dict.fromkeys([*sides, 16]), (False, True)):
        probed = Probed(
            OwnStep(module, Calling(channels=channels, channels_last=last, arguments=arguments)), canvas, inputs
        )
        try:
            # A state with as many channels as rows or columns could pass in the wrong layout.
            if channels not in canvas:
                probed(probed.lively(), 0)
                return probed
        except InputError:
            raise
        except Exception as error:
            first = first or (error, list(probed.lively().shape))
    assert first
    with blamed_on(f"Your module takes no state that was tried, channels first or last. On {first[1]} it", WRAP_IT):
        raise first[0]


def _arguments(module: Any, inputs: dict[str, float]) -> dict[str, float]:
    """What makes a call one plain step."""
    arguments: dict[str, float] = {}
    for name, parameter in list(parameters(module).items())[1:]:
        required = parameter.default is parameter.empty
        if name in inputs:
            continue
        if re.search(r"steps|iter|^n$|^n_", name) and (required or type(parameter.default) is int):
            arguments[name] = 1
        elif required:
            usual = {"rate|prob|^p$": 0.5, "size|^dt$": 1.0, "angle": 0.0}
            if not (values := [value for pattern, value in usual.items() if re.search(pattern, name)]):
                raise InputError(f"Your module needs the argument {name}, and there is no telling its value. {WRAP_IT}")
            arguments[name] = values[0]
    return arguments


def _dial(probed: Probed) -> Dial | None:
    """The argument or attribute that the share of firing cells follows, one way or the other."""
    module = probed.step.module
    dials = [Dial(kind="argument", name=name) for name in list(parameters(module))[1:] if name not in probed.inputs]
    dials += [Dial(kind="attribute", name=name) for name in numbers_of(module)]
    for dial in dials:
        try:
            shares = [probed.calling(dial=dial).share(CELLS // 10, rate) for rate in (0.2, 0.9)]
        except Exception:
            # Most arguments are not rates, and some refuse to be given one.
            continue
        for inverted, expected in ((False, (0.2, 0.9)), (True, (0.8, 0.1))):
            if all(abs(share - rate) < 0.04 for share, rate in zip(shares, expected, strict=True)):
                return dial.model_copy(update={"inverted": inverted})
    return None


def _wraps(probed: Probed) -> bool:
    """Whether a change to the first column reaches the last one far more than any in the middle."""
    state = probed.lively()
    nudged = state.clone()
    nudged[..., 0] += 0.1
    reached = (probed(state, 0) - probed(nudged, 0)).abs().sum((0, 1, 2))
    return bool(reached[-1] > 10 * reached[len(reached) // 4 : -len(reached) // 4].max() + 1e-4)


def _runs(probed: Probed, state: Tensor, **arguments: float) -> bool:
    try:
        probed(state, 0, **arguments)
    except Exception:
        return False
    return True


def _differs(probed: Probed, state: Tensor, step_size: float) -> bool:
    takes = "step_size" in parameters(probed.step.module) and _runs(probed, state, step_size=step_size)
    return takes and not torch.equal(probed(state, 0), probed(state, 0, step_size=step_size))

"""torch's operations in terms of the few that a cell program has. Each rule takes its operation's arguments."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_props.model.tracing.shadows import NotLocal


def lowered(name: str, args: Sequence[Any], kwargs: dict[str, Any], traced: list[bool]) -> Any:
    """The operation's result by way of simpler ones, or None to read it as it is. `traced` is for each argument."""
    if name == "addmm" and (kwargs or traced != [False, True, False] or args[0].ndim > 1):
        return kwargs.get("beta", 1) * args[0] + kwargs.get("alpha", 1) * args[1].mm(args[2])
    if name == "mm" and traced == [False, True]:
        return args[1].T.mm(args[0].T).T
    if name == "bmm" and not all(traced) and len(args[0]) == 1:
        return args[0][0].mm(args[1][0])
    if name == "bmm" or (name == "mm" and all(traced)):
        return (args[0][..., None, :] * args[1].mT[..., None, :, :]).sum(-1)
    return RULES[name](*args, **kwargs) if name in RULES else None


def _convolution(x: Tensor, weight: Tensor, bias: Any, *more: Any) -> Tensor | None:
    if x.ndim != 3 or more[3]:
        return None
    stride, padding, dilation = ([first, *part] for first, part in zip((1, 0, 1), more, strict=False))
    return torch.conv2d(x[:, :, None], weight[:, :, None], bias, stride, padding, dilation, more[5])


def _index_put(x: Tensor, indices: Any, value: Tensor, accumulate: bool = False) -> Tensor | None:
    """x[..., mask] = number"""
    *before, mask = indices
    if accumulate or value.numel() > 1 or mask.dtype != torch.bool or any(part is not None for part in before):
        return None
    return torch.where(mask[..., *[None] * (x.ndim - len(before) - mask.ndim)], value, x)


def _attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, attn_mask: Any = None, scale: Any = None) -> Any:
    scores = query @ key.mT * (scale or query.shape[-1] ** -0.5)
    return (scores if attn_mask is None else scores + attn_mask).softmax(-1) @ value


def _cast(x: Tensor, dtype: torch.dtype | None = None, **_: Any) -> Tensor:
    if dtype in (torch.float16, torch.bfloat16):
        raise NotLocal("computes in half precision")
    if dtype == torch.bool and x.dtype != torch.bool:
        return x != 0
    return x.trunc() if dtype and x.is_floating_point() and not dtype.is_floating_point else x


def _add(a: Any, b: Any, alpha: float = 1) -> Any:
    if torch.result_type(a, b) == torch.bool:
        return a | b
    return a + alpha * b if alpha != 1 else None


def _logic(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *operands: function(*(torch.as_tensor(operand).bool().float() for operand in operands))


def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else x.maximum(torch.as_tensor(min))
    return x if max is None else x.minimum(torch.as_tensor(max))


def _gelu(x: Tensor, approximate: str = "none") -> Tensor | None:
    if approximate == "none":
        return None
    return 0.5 * x * (1 + (math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)).tanh())


def _power(x: Any, exponent: Any) -> Tensor | None:
    if isinstance(exponent, Tensor) or exponent not in (1, 2, 3, 0.5):
        return None
    return torch.sqrt(x) if exponent == 0.5 else math.prod([x] * (int(exponent) - 1), start=x)


def _mean(x: Tensor, dim: Any = None, keepdim: bool = False, **_: Any) -> Tensor:
    total = x.sum(dim, keepdim)
    return total * (total.numel() / x.numel())


def _var(x: Tensor, dim: Any = None, correction: float | None = None, keepdim: bool = False) -> Tensor:
    squares = (x - x.mean(dim, True)).square().sum(dim, keepdim)
    return squares / (x.numel() / squares.numel() - (1 if correction is None else correction))


def _norm(x: Tensor, order: float = 2, dim: Any = None, keepdim: bool = False, **_: Any) -> Tensor:
    if order in (math.inf, 0):
        return x.abs().amax(dim or (), keepdim) if order else (x != 0).sum(dim, keepdim)
    return ((x if order == 2 else x.abs()) ** order).sum(dim, keepdim) ** (1 / order)


def _standard(x: Tensor, dims: list[int], eps: float) -> Tensor:
    centred = x - x.mean(dims, True)
    return centred * (centred.square().mean(dims, True) + eps).rsqrt()


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None, trailing: int = 0) -> Tensor:
    x = x if weight is None else x * weight[..., *[None] * trailing]
    return x if bias is None else x + bias[..., *[None] * trailing]


def _group_norm(x: Tensor, weight: Any, bias: Any, n: int, _: int, __: int, groups: int, eps: float) -> Tensor:
    return _affine(_standard(x.reshape(n, groups, -1), [2], eps).reshape(x.shape), weight, bias, x.ndim - 2)


def _batch_norm(x: Tensor, weight: Any, bias: Any, mean: Any, var: Any, training: bool, _: float, eps: float) -> Tensor:
    if training:
        raise NotLocal("takes a statistic of the whole canvas")
    scale = (var + eps).rsqrt() * (1 if weight is None else weight)
    return _affine(x, scale, (0 if bias is None else bias) - mean * scale, x.ndim - 2)


def _softmax(x: Tensor, dim: int, _: Any = None) -> Tensor:
    powers = (x - x.amax(dim, True)).exp()
    return powers / powers.sum(dim, True)


def windows(x: Tensor, size: Any, stride: Any, padding: Any, dilation: Any, fill: float = 0.0) -> Tensor:
    """[..., H, W] -> [..., rows, columns, window]"""
    size, stride, padding, dilation = ([*part] * (2 // len(part)) for part in (size, stride or size, padding, dilation))
    if stride != [1, 1]:
        raise NotLocal("has a stride, so cells are not all treated alike")
    x = F.pad(x, (padding[1], padding[1], padding[0], padding[0]), value=fill)
    for side in (0, 1):
        x = x.unfold(-2, (size[side] - 1) * dilation[side] + 1, 1)[..., :: dilation[side]]
    return x.flatten(-2)


def _max_pool(x: Tensor, size: Any, stride: Any = (), padding: Any = (0,), gap: Any = (1,), _: bool = False) -> Tensor:
    return windows(x, size, stride, padding, gap, -math.inf).amax(-1)


def _average_pool(x: Tensor, size: Any, stride: Any = (), padding: Any = (0,), *more: Any) -> Tensor:
    seen = windows(x, size, stride, padding, [1])
    counts = windows(torch.ones(x.shape[-2:]), size, stride, padding, [1]).sum(-1)
    return seen.sum(-1) / (counts if more[1:2] == (False,) else seen.shape[-1])


RULES: dict[str, Callable[..., Any]] = {
    "add": _add,
    "sub": lambda a, b, alpha=1: a - alpha * b if alpha != 1 else None,
    "rsub": lambda a, b, alpha=1: torch.as_tensor(b) - (a if alpha == 1 else alpha * a),
    "div": lambda a, b, rounding_mode=None: rounding_mode and getattr(a / b, rounding_mode)(),
    "floor_divide": lambda a, b: (a / b).floor(),
    "remainder": lambda a, b: a - (a / b).floor() * b,
    "neg": lambda x: x * -1,
    "reciprocal": lambda x: torch.div(torch.tensor(1.0), x),
    "rsqrt": lambda x: 1 / x.sqrt(),
    "pow": _power,
    "ceil": lambda x: -(-x).floor(),
    "trunc": lambda x: x.sign() * x.abs().floor(),
    "log1p": lambda x: (1 + x).log(),
    "expm1": lambda x: x.exp() - 1,
    "atan": lambda x: x.atan2(torch.tensor(1.0)),
    "hypot": lambda a, b: (a * a + b * b).sqrt(),
    "lerp": lambda a, b, weight: a + weight * (b - a),
    "addcmul": lambda x, a, b, value=1: x + value * a * b,
    "gt": lambda a, b: torch.as_tensor(b) < a,
    "ge": lambda a, b: torch.as_tensor(b) <= a,
    "ne": lambda a, b: (a == b) == 0,
    "isnan": lambda x: x != x,
    **dict.fromkeys(("bitwise_and", "logical_and"), _logic(torch.mul)),
    **dict.fromkeys(("bitwise_or", "logical_or"), _logic(torch.maximum)),
    **dict.fromkeys(("bitwise_xor", "logical_xor"), _logic(torch.ne)),
    **dict.fromkeys(("bitwise_not", "logical_not"), lambda x: x == 0),
    "_to_copy": _cast,
    "copy": lambda into, x, *_: _cast(x, into.dtype).expand(into.shape),
    "masked_fill": lambda x, mask, value: torch.where(mask, value, x),
    "nan_to_num": lambda x, nan=0.0, high=None, low=None: torch.where(
        x != x, nan or 0.0, torch.where(x.abs() == math.inf, torch.where(x > 0, high or 3.4e38, low or -3.4e38), x)
    ),
    **dict.fromkeys(("clamp", "clamp_min"), _clamp),
    "clamp_max": lambda x, max: _clamp(x, None, max),
    "hardtanh": lambda x, low=-1, high=1: _clamp(x, low, high),
    "hardsigmoid": lambda x: _clamp(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * F.hardsigmoid(x),
    "threshold": lambda x, limit, value: torch.where(x <= limit, value, x),
    "leaky_relu": lambda x, slope=0.01: torch.where(x > 0, x, x * slope),
    "_prelu_kernel": lambda x, slope: torch.where(x > 0, x, x * slope),
    "elu": lambda x, alpha=1, scale=1, rate=1: torch.where(x > 0, x * scale, (x * rate).expm1() * (alpha * scale)),
    "celu": lambda x, alpha=1: torch.where(x > 0, x, (x / alpha).expm1() * alpha),
    "softplus": lambda x, beta=1, limit=20: torch.where(x * beta > limit, x, (x * beta).exp().log1p() / beta),
    "log_sigmoid_forward": lambda x: -F.softplus(-x),
    "mish": lambda x: x * F.softplus(x).tanh(),
    "gelu": _gelu,
    "glu": lambda x, dim=-1: x.chunk(2, dim)[0] * x.chunk(2, dim)[1].sigmoid(),
    "mean": _mean,
    "var": _var,
    "std": lambda *args, **named: _var(*args, **named).sqrt(),
    "var_mean": lambda x, dim=None, **named: (_var(x, dim, **named), x.mean(dim, named.get("keepdim", False))),
    "max": lambda x, dim=(), keepdim=False: x.amax(dim, keepdim),
    "min": lambda x, dim=(), keepdim=False: x.amin(dim, keepdim),
    "any": lambda x, dim=(), keepdim=False: x.bool().amax(dim, keepdim),
    "all": lambda x, dim=(), keepdim=False: x.bool().amin(dim, keepdim),
    "linalg_vector_norm": _norm,
    "native_layer_norm": lambda x, shape, w, b, eps: _affine(_standard(x, [*range(-len(shape), 0)], eps), w, b),
    "native_group_norm": _group_norm,
    "native_batch_norm": _batch_norm,
    **dict.fromkeys(("_softmax", "_safe_softmax"), _softmax),
    "_log_softmax": lambda x, dim, half: _softmax(x, dim, half).log(),
    "max_pool2d_with_indices": _max_pool,
    "avg_pool2d": _average_pool,
    "convolution": _convolution,
    "index_put": _index_put,
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "mv": lambda x, vector: (x @ vector[:, None])[:, 0],
}  # fmt: skip

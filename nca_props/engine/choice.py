"""Which back end runs a rule or a user's module."""

import re
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nca_props.engine.cpu.engine import SparseEngine
from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Floats
from nca_props.model.rule import Rule
from nca_props.records.errors import InputError

if TYPE_CHECKING:
    from nca_props.model.own.model import OwnModel


def engine_for(rule: "Rule[Floats] | OwnModel", device: str = "cpu") -> Engine:
    """The fastest back end that computes this rule exactly. Only the ones that need torch import it."""
    if not isinstance(rule, Rule):
        from nca_props.engine.own import OwnEngine

        return OwnEngine(rule, device)
    if device == "cpu":
        return SparseEngine(rule)
    if device != "cpu" and find_spec("triton"):
        from nca_props.engine.gpu.engine import TritonEngine, fits

        if fits(rule):
            return TritonEngine(rule, device)
    from nca_props.engine.dense import plain_engine

    return plain_engine(rule, device)


def require_device(device: str) -> None:
    if device == "cpu":
        return
    if not re.fullmatch(r"cuda(:\d+)?", device):
        raise InputError(f"device = {device} is not known. Expected cpu, cuda, or a card such as cuda:1.")
    import torch

    if int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device = {device}, but torch {torch.__version__} sees {torch.cuda.device_count()} CUDA cards."
        )
    # cuDNN convolves in tf32 by default, which is too coarse for a rollout.
    torch.backends.cudnn.allow_tf32 = False

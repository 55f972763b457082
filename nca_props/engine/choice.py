"""Which back end runs a rule."""

from nca_props.engine.cpu.engine import ACTIVATIONS, SparseEngine
from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Floats
from nca_props.model.rule import Rule


def engine_for(rule: Rule[Floats], device: str = "cpu") -> Engine:
    """The fastest back end that computes this rule exactly. Only the ones that need torch import it."""
    if device == "cpu" and rule.activation in ACTIVATIONS:
        return SparseEngine(rule)
    from nca_props.engine.dense import plain_engine

    return plain_engine(rule, device)

"""What a user's module says of the card: the rule that it equals, or else how to call it."""

from contextlib import suppress

from torch import nn

from nca_props.engine.own_step import OwnStep, own_engine
from nca_props.engine.rollout import Engine
from nca_props.model.arrays import Tensors
from nca_props.model.custom import Custom
from nca_props.model.network import find_network
from nca_props.model.own_code import blamed_on, build_module, parameters
from nca_props.records.errors import InputError
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.growing import Fields
from nca_props.tasks.growth.inference.infer import Inferred, shown
from nca_props.tasks.growth.inference.probing import Probed, probe
from nca_props.tasks.growth.inference.proof import Proof, prove


def measure(
    card: GrowthCard, stated: Fields, tensors: Tensors, custom: Custom, sizes: list[tuple[int, int]]
) -> Inferred:
    """`sizes` are canvases to fall back on, for a module that runs only on the one it was trained on."""
    module = build_module(custom.module, tensors, prefix=card.weights)
    inputs = {axis.key: axis.origin for axis in custom.axes if not axis.shock}
    probed = probe(module, tensors, [card.canvas, *([] if "canvas" in stated else sizes)], inputs)
    calling, found = probed.step.calling, Inferred()
    # A module that must be told its rate has none of its own.
    told = calling.dial and calling.dial.name in calling.arguments
    found.set("assumed" if told else "inferred", {"fire_rate": probed.fire_rate})
    if proof := _proof(probed, tensors, card, stated):
        found.set("inferred", proof.fields)
        rule = ", ".join(f"{key} = {shown(value)}" for key, value in proof.fields.items() if value is not None)
        found.notes.append(
            f"Your module's step equals a built-in rule ({rule}) on {proof.states} random and growing states, to "
            f"within {max(proof.difference, 1e-7):.0e}, so the fast engine runs that rule in its place."
        )
    else:
        found.set("inferred" if probed.wraps else "assumed", {"padding": "circular" if probed.wraps else "zeros"})
        found.set("inferred", {"calling": calling} | ({"canvas": probed.canvas} if "canvas" in calling.fixed else {}))
        _refuse_contradictions(probed, card, stated)
        found.notes.append("Your module equals no built-in rule under this card, so it is run as it is, more slowly.")
        if not (isinstance(module, nn.Module) or "weights" in parameters(module)):
            found.notes.append("Your step function has no parameter `weights`, so it is not given the checkpoint's.")
    if calling.dial and calling.dial.inverted:
        found.notes.append(
            f"Your module's {calling.dial.name} is inverted: a higher number fires fewer cells. Here fire_rate is "
            f"always the share of cells that fire, which for your module's own setting is {probed.fire_rate:g}."
        )
    found.fields = {key: value for key, value in found.fields.items() if key not in stated}
    found.origins = {key: origin for key, origin in found.origins.items() if key not in (*stated, "calling")}
    return found


def _proof(probed: Probed, tensors: Tensors, card: GrowthCard, stated: Fields) -> Proof | None:
    # With a module, the checkpoint need hold no rule that we know.
    with suppress(InputError), blamed_on("Your module"):
        return prove(probed, find_network(tensors, card.weights), card, stated)
    return None


def _refuse_contradictions(probed: Probed, card: GrowthCard, stated: Fields) -> None:
    """A stated field that the module cannot be made to follow would be a lie in the report."""
    fixed = probed.step.calling.fixed
    facts = {
        "fire_rate": "fire_rate" in fixed and abs(card.fire_rate - probed.fire_rate) > 0.02,
        "step_size": "step_size" in fixed and card.step_size != 1,
        "padding": (card.padding == "circular") != probed.wraps,
    }
    for key in facts:
        if facts[key] and key in stated:
            wraps = f", and it {'wraps' if probed.wraps else 'does not wrap'}" * (key == "padding")
            raise InputError(
                f"The card says {key} = {stated[key]}, but {fixed[key]}{wraps}. Correct or remove that line."
            )


def module_engine(card: GrowthCard, tensors: Tensors, custom: Custom, device: str) -> Engine:
    if custom.module is None:
        raise InputError("It was run through your own module. Name that again with --module pkg.mod:Class.")
    assert card.calling
    return own_engine(OwnStep(build_module(custom.module, tensors, device, card.weights), card.calling, device))

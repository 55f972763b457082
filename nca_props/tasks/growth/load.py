"""From a growth subject to its runner."""

from dataclasses import replace

from nca_props.engine.choice import engine_for
from nca_props.model.card import validate
from nca_props.model.convention import build_rule
from nca_props.model.custom import Custom
from nca_props.model.network import find_network
from nca_props.model.rule import can_turn
from nca_props.model.subject import Subject
from nca_props.runner.runner import Runner, Traits
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.completing import complete
from nca_props.tasks.growth.inference.wording import caveats
from nca_props.tasks.growth.task import growth_runner
from nca_props.tasks.own import traits_of

__all__ = ["complete", "start"]


def start(subject: Subject, custom: Custom, device: str) -> Runner:
    card = validate(GrowthCard, subject.card, subject.name)
    assert subject.target is not None
    if card.calling:
        from nca_props.tasks.growth.inference.modules import growth_model

        model = growth_model(card, subject.tensors, custom, device)
        engine, traits = engine_for(model, device), traits_of(model)
        # A report of format 1 may hold a rate that was only a guess, since it could not be varied.
        card = card.model_copy(update={"fire_rate": model.fire_rate} if "fire_rate" in card.calling.fixed else {})
    else:
        rule = build_rule(find_network(subject.tensors, card.weights), card)
        engine = engine_for(rule, device)
        traits = Traits({} if can_turn(rule) else {"angle": "its filters are not gradients that can be turned"})
    return growth_runner(card, subject.target, engine, custom, replace(traits, caveats=caveats(card, subject)))

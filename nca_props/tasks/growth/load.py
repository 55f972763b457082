"""From a growth subject to its runner."""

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

__all__ = ["complete", "start"]


def start(subject: Subject, custom: Custom, device: str) -> Runner:
    card = validate(GrowthCard, subject.card, subject.name)
    assert subject.target is not None
    if card.calling:
        from nca_props.tasks.growth.inference.modules import module_engine

        engine, fixed = module_engine(card, subject.tensors, custom, device), card.calling.fixed
    else:
        rule = build_rule(find_network(subject.tensors, card.weights), card)
        engine = engine_for(rule, device)
        fixed = {} if can_turn(rule) else {"angle": "its filters are not gradients that can be turned"}
    return growth_runner(
        card, subject.target, engine, custom, Traits(fixed, not card.calling, caveats=caveats(card, subject))
    )

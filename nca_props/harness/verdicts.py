"""Testing a claim."""

from collections.abc import Iterator
from typing import Any

from hypothesis import strategies as st

from nca_props.harness.context import SearchContext
from nca_props.records.condition import Case, Condition
from nca_props.records.errors import InputError
from nca_props.records.finding import Counterexample
from nca_props.records.plan import Claim
from nca_props.records.verdict import Verdict
from nca_props.search.explore import examples_of
from nca_props.search.falsify import Failure, confirm, falsify


def judge(
    context: SearchContext, claim: Claim, strategy: st.SearchStrategy[Condition], alphas: Iterator[float]
) -> Verdict:
    profile, rng = context.profile, context.rng_for("claim", claim.name)
    preview = examples_of(strategy, profile.examples, rng)
    if not all(isinstance(condition, Condition) for condition in preview):
        raise InputError(f"check takes a strategy of conditions, such as conditions(nca, ...), not of {preview[-1]!r}.")
    if obstacle := context.obstacle(preview):
        return _verdict(context, claim, status=obstacle.status, note=obstacle.note)
    if claim.topic and not claim.region and claim.probability == context.probability:
        # This claim is the control, so the two can never disagree.
        failure, trials = context.control(Condition())
        note = _advice(context) if failure else claim.note
        return _verdict(context, claim, failure, conditions=1, trials=trials, note=note)
    sampler = context.sampler("claim", claim.name)
    budget = profile.shrink_budget * context.unit
    failure = falsify(strategy, sampler, claim.probability, alphas, profile.examples, budget, rng)
    return _verdict(context, claim, failure, conditions=len(sampler.samples), trials=sampler.trials)


def replay(context: SearchContext, claim: Claim, saved: Counterexample, alphas: Iterator[float]) -> Verdict:
    """Whether an earlier run's counterexample still breaks its claim."""
    condition = context.runner.space.condition(saved.setting.settings)
    if obstacle := context.obstacle([condition]):
        return _verdict(context, claim, status=obstacle.status, note=obstacle.note, replayed=True)
    sampler = context.sampler("replay", claim.name)
    fixed = sampler.again(Case(condition, saved.rng)).holds
    failure = None if fixed else confirm(sampler, condition, claim.probability, next(alphas))
    return _verdict(context, claim, failure, conditions=1, trials=sampler.trials, replayed=True)


def _advice(context: SearchContext) -> str:
    """What the task says to check when the training condition fails."""
    space = context.runner.space
    controls = (c for ray in space.rays for c in context.runner.controls(space.condition(ray.at(ray.levels[-1]))))
    return next((control.advice for control in controls if not control.condition), "")


def _verdict(context: SearchContext, claim: Claim, failure: Failure | None = None, **found: Any) -> Verdict:
    fields = {"status": "failed" if failure else "held", "note": claim.note} | found
    name = f"saved-{claim.name}" if found.get("replayed") else claim.name
    return Verdict(
        name=claim.name,
        capability=claim.capability,
        statement=claim.statement,
        region=dict(claim.region) if claim.topic else None,
        probability=claim.probability,
        built_in=claim.built_in,
        counterexample=context.counterexample(name, failure) if failure else None,
        **fields,
    )

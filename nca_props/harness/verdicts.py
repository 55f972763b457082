"""Testing a claim."""

from collections.abc import Iterator
from typing import Any

from hypothesis import strategies as st

from nca_props.harness.bench import Bench
from nca_props.records.condition import Case, Condition
from nca_props.records.errors import InputError
from nca_props.records.finding import Counterexample, Verdict
from nca_props.records.plan import Claim
from nca_props.search.explore import examples_of
from nca_props.search.falsify import Failure, confirm, falsify


def judge(bench: Bench, claim: Claim, strategy: st.SearchStrategy[Condition], alphas: Iterator[float]) -> Verdict:
    profile, rng = bench.profile, bench.rng_for("claim", claim.name)
    preview = examples_of(strategy, profile.examples, rng)
    if not all(isinstance(condition, Condition) for condition in preview):
        raise InputError(f"check takes a strategy of conditions, such as conditions(nca, ...), not of {preview[-1]!r}.")
    if obstacle := bench.obstacle(preview):
        return _verdict(bench, claim, status=obstacle.status, note=obstacle.note)
    if claim.topic and not claim.region and claim.probability == bench.probability:
        # This claim is the control, so the two can never disagree.
        failure, trials = bench.control(Condition())
        note = _advice(bench) if failure else claim.note
        return _verdict(bench, claim, failure, conditions=1, trials=trials, note=note)
    lab = bench.lab("claim", claim.name)
    budget = profile.shrink_budget * bench.unit
    failure = falsify(strategy, lab, claim.probability, alphas, profile.examples, budget, rng)
    return _verdict(bench, claim, failure, conditions=len(lab.samples), trials=lab.trials)


def replay(bench: Bench, claim: Claim, saved: Counterexample, alphas: Iterator[float]) -> Verdict:
    """Whether an earlier run's counterexample still breaks its claim."""
    condition = bench.task.space.condition(saved.setting.settings)
    if obstacle := bench.obstacle([condition]):
        return _verdict(bench, claim, status=obstacle.status, note=obstacle.note, replayed=True)
    lab = bench.lab("replay", claim.name)
    fixed = lab.again(Case(condition, saved.rng)).holds
    failure = None if fixed else confirm(lab, condition, claim.probability, next(alphas))
    return _verdict(bench, claim, failure, conditions=1, trials=lab.trials, replayed=True)


def _advice(bench: Bench) -> str:
    """What the task says to check when the training condition fails."""
    space = bench.task.space
    controls = (c for ray in space.rays for c in bench.task.controls(space.condition(ray.at(ray.levels[-1]))))
    return next((control.advice for control in controls if not control.condition), "")


def _verdict(bench: Bench, claim: Claim, failure: Failure | None = None, **found: Any) -> Verdict:
    fields = {"status": "failed" if failure else "held", "note": claim.note} | found
    name = f"saved-{claim.name}" if found.get("replayed") else claim.name
    return Verdict(
        name=claim.name,
        capability=claim.capability,
        statement=claim.statement,
        region=dict(claim.region) if claim.topic else None,
        probability=claim.probability,
        built_in=claim.built_in,
        counterexample=bench.counterexample(name, failure) if failure else None,
        **fields,
    )

"""Testing a claim."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hypothesis import strategies as st

from nca_props.harness.context import SHARED, SearchContext
from nca_props.harness.counterexamples import counterexample
from nca_props.harness.own_claims import Predicate
from nca_props.records.condition import Condition
from nca_props.records.errors import InputError
from nca_props.records.finding import Counterexample
from nca_props.records.outcome import Evaluate
from nca_props.records.plan import Claim
from nca_props.records.verdict import Verdict
from nca_props.search.coverage import cover, distances
from nca_props.search.decision import Decision, decide
from nca_props.search.explore import examples_of, smallest
from nca_props.search.falsify import Failure, Shrinking, confirm, fails_again
from nca_props.search.sampler import Sampler
from nca_props.search.tally import tally

DRAWS_PER_EXAMPLE = 5


@dataclass(frozen=True)
class Drawn:
    """A strategy's conditions, with the count and rng under which Hypothesis draws them again."""

    strategy: st.SearchStrategy[Condition]
    count: int
    rng: int
    conditions: Sequence[Condition]


def draw(context: SearchContext, strategy: st.SearchStrategy[Condition]) -> Drawn:
    count, rng = DRAWS_PER_EXAMPLE * context.profile.examples, context.rng_for("conditions")
    values = examples_of(strategy, count, rng) if isinstance(strategy, st.SearchStrategy) else []
    if not values or not all(isinstance(value, Condition) for value in values):
        raise InputError("check takes a strategy of conditions, such as conditions(nca, noise=(0, 0.05)).")
    return Drawn(strategy, count, rng, list(dict.fromkeys(values)))


@dataclass(frozen=True)
class ClaimTest:
    """Tests one claim. With a `predicate`, that decides each trial in place of the task's criteria."""

    context: SearchContext
    claim: Claim
    alphas: Iterator[float]
    predicate: Predicate | None = None
    fingerprint: str = ""

    def search(self, drawn: Drawn) -> Verdict:
        if stopped := self._stopped(drawn.conditions):
            return stopped
        if drawn.conditions == [Condition()] and not self.predicate:
            # This claim is the control, so the two can never disagree.
            control = self.context.control(Condition(), self.claim.probability)
            advice = _advice(self.context) if control.failure else ""
            return self._decided(control, control.failure, advice, conditions=1, trials=len(control.outcomes))
        sampler = self._sampler(SHARED)
        decision = self._decide(drawn.conditions, sampler, drawn.rng)
        tried, failure, note = len(sampler.samples), decision.failure, ""
        shifted = [outcome for condition in sampler.samples if condition for outcome in sampler.outcomes(condition)]
        if decision.status == "held" and shifted and all(outcome.repeated for outcome in shifted):
            note = "It holds by construction: no trial met a wall, so each repeats a trial of the training condition."
        if failure and decision.pooled:
            failure = confirm(sampler, failure.condition, self.claim.probability, next(self.alphas))
        if decision.failure and not failure:
            failure = replace(decision.failure, minimal=False)
            note = "It fails on average over the conditions tried, and most often at this one."
        elif failure and len(drawn.conditions) > 1:
            failure = self._shrunk(drawn, sampler, failure)
        return self._decided(decision, failure, note, conditions=tried, trials=sampler.trials)

    def replay(self, saved: Counterexample) -> Verdict:
        """A saved condition is cleared by the same evidence as any claim, on other rngs than those that found it."""
        condition, sampler = self.context.runner.space.condition(saved.setting.settings), self._sampler("replay")
        if stopped := self._stopped([condition], replayed=True):
            return stopped
        decision = self._decide([condition], sampler, 0)
        return self._decided(decision, decision.failure, conditions=1, trials=sampler.trials, replayed=True)

    def verdict(self, **found: Any) -> Verdict:
        claim = self.claim
        return Verdict(
            name=claim.name,
            capability=claim.capability,
            statement=claim.statement,
            region=None if self.fingerprint else dict(claim.region),
            fingerprint=self.fingerprint,
            predicate=self.predicate.test if self.predicate else "",
            probability=claim.probability,
            built_in=claim.built_in,
            **found,
        )

    def _stopped(self, conditions: Sequence[Condition], **found: Any) -> Verdict | None:
        """The controls are about survival, so they never block a predicate."""
        obstacle = None if self.predicate else self.context.obstacle(conditions, self.claim.probability)
        return obstacle and self.verdict(status=obstacle.status, note=obstacle.note, **found)

    @property
    def _evaluate(self) -> Evaluate:
        return (self.predicate or self.context.runner).evaluate

    def _sampler(self, name: str) -> Sampler:
        return Sampler(self._evaluate, self.context.rng_for(name), batch=self.context.runner.batch)

    def _decide(self, conditions: Sequence[Condition], sampler: Sampler, rng: int) -> Decision:
        coverage = cover(conditions, self.context.runner.space.values({}), rng)
        return decide(coverage, sampler, self.claim.probability, self.alphas, self.context.profile.examples)

    def _shrunk(self, drawn: Drawn, sampler: Sampler, first: Failure) -> Failure:
        """Hypothesis stops at the edge of one failing stretch, so the nearer conditions drawn are looked over too."""
        space, probability = self.context.runner.space, self.claim.probability

        def shifts(condition: Condition) -> Counter[tuple[str, int]]:
            return distances(space.values(condition), space.values(drawn.conditions[0]))

        def fails(condition: Condition) -> bool:
            return shifts(condition) <= shifts(first.condition) and shrinking.fails(condition)

        shrinking = Shrinking(sampler, first, self.context.shrink_budget)
        found = smallest(drawn.strategy, fails, drawn.count, drawn.rng, cut_short=shrinking.cut_short)
        failure = shrinking.confirmed(found, probability, self.alphas)
        nearer = [each for each in drawn.conditions if failure.minimal and shifts(each) < shifts(failure.condition)]
        for condition in sorted(nearer, key=lambda each: shifts(each).total()):
            if fails_again(sampler, failure, condition) and (
                smaller := confirm(sampler, condition, probability, next(self.alphas))
            ):
                return self._shrunk(drawn, sampler, smaller)
        return failure

    def _decided(self, decision: Decision, failure: Failure | None, note: str = "", **found: Any) -> Verdict:
        evidence, claim = tally(decision.outcomes), self.claim
        name = f"saved-{claim.name}" if found.get("replayed") and not self.fingerprint else claim.name
        shown = failure and counterexample(self.context, name, failure, self._evaluate)
        if shown and self.predicate:
            note = f"{note} {self.predicate.complaint(shown)}"
        elif decision.status == "undecided":
            note = self._way_out(evidence.interval[0])
        note = f"{note.strip()} {claim.note}".strip()
        return self.verdict(status=decision.status, evidence=evidence, counterexample=shown, note=note, **found)

    def _way_out(self, lowest: float) -> str:
        ways = ["narrow the region or improve the model"]
        if (lower := min(math.floor(100 * lowest) / 100, self.claim.probability) - 0.02) >= 0.5:
            ways.insert(0, f"claim probability = {lower:.2f}")
        if self.context.profile.name != "thorough":
            ways.insert(0, "run the thorough profile for more trials")
        return f"Survival is too near the claimed {self.claim.probability:g} to tell. You can {', or '.join(ways)}."


def _advice(context: SearchContext) -> str:
    """What the task says to check when the training condition fails."""
    space = context.runner.space
    controls = (c for ray in space.rays for c in context.runner.plan.controls(space.condition(ray.at(ray.levels[-1]))))
    return next((control.advice for control in controls if not control.condition), "")

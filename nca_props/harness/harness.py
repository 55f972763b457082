"""The `nca` object."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from nca_props.harness.boundaries import locate
from nca_props.harness.context import SearchContext
from nca_props.harness.grids import measure_map, measure_rows
from nca_props.harness.header import header_of
from nca_props.harness.hunts import GuidedSearches
from nca_props.harness.own_claims import Predicate, statement
from nca_props.harness.verdicts import ClaimTest, draw
from nca_props.model.custom import Custom
from nca_props.model.subject import Subject
from nca_props.records.axis import Ray, slug
from nca_props.records.boundary import Boundary
from nca_props.records.condition import Case, Condition, derive_rng
from nca_props.records.definitions import differences
from nca_props.records.errors import InputError, suggestion
from nca_props.records.finding import Counterexample, Tally
from nca_props.records.outcome import Outcome
from nca_props.records.plan import Claim, CombinedRay, MapGrid, MatrixGroup, Placement
from nca_props.records.profile import profile_named
from nca_props.records.report import Finding, Header, SavedCounterexample
from nca_props.records.verdict import Verdict
from nca_props.report.wording import failure_text
from nca_props.runner.regions import PROBABILITY
from nca_props.search.sequential import shares
from nca_props.search.tally import Tallier
from nca_props.tasks.registry import start_runner


class Falsified(AssertionError):
    """A claim was not shown to hold. Its `verdict` says whether it failed, was blocked or is undecided."""

    def __init__(self, message: str, verdict: Verdict) -> None:
        super().__init__(message)
        self.verdict = verdict


class Harness:
    """One model under test. Settings are those of `--set`, as text or as Python values."""

    def __init__(
        self,
        subject: Subject,
        custom: Custom | None = None,
        profile: str = "default",
        rng: int = 0,
        device: str = "cpu",
    ) -> None:
        self.subject, self.custom = subject, custom or Custom()
        self.runner = start_runner(subject, self.custom, device)
        self.space = self.runner.space
        self.context = SearchContext(self.runner, subject.card["probability"], profile_named(profile), rng)
        self.guided = GuidedSearches(self.context)
        self.folder: Path | None = None
        """Where this run's report will be written."""
        self.saved: list[SavedCounterexample] = []
        """What broke a claim in an earlier run."""
        self.begin("claim")

    def __repr__(self) -> str:
        return f"<nca {self.subject.name}>"

    @cached_property
    def header(self) -> Header:
        return header_of(self.subject, self.custom, self.context)

    def begin(self, test: str) -> None:
        """Start a test, with its own name, findings and share of false alarms."""
        self.findings: list[Finding] = []
        self.claim: Claim | None = None
        """The task's claim that this test is about, if it is a shipped property."""
        self._test, self._checks = test, 0
        self._alphas: Iterator[float] = shares(self.context.alpha)

    def run(self, condition: Mapping[str, Any] | None = None, /, *, rng: int | None = None, **settings: Any) -> Outcome:
        """One trial, with its last `state`."""
        case = Case(self.condition(condition, **settings), self.context.rng if rng is None else rng)
        return self.runner.evaluate([case], states=True)[0]

    def trajectory(
        self, condition: Mapping[str, Any] | None = None, /, *, rng: int | None = None, **settings: Any
    ) -> Iterator[Any]:
        """Every state [C, *grid] of the trial that `run` scores, the first included."""
        case = Case(self.condition(condition, **settings), self.context.rng if rng is None else rng)
        return self.runner.trajectory(case)

    def measure(self, condition: Mapping[str, Any] | None = None, /, *, trials: int = 32, **settings: Any) -> Tally:
        """Many trials of one condition, summed up."""
        return self.tally(self.condition(condition, **settings), range(trials)).tally()

    def tally(self, condition: Condition, numbers: Sequence[int], into: Tallier | None = None) -> Tallier:
        """Add the run's trials with these numbers."""
        tallier, size = into or Tallier(), max(self.runner.batch, 256)
        for first in range(0, max(len(numbers), 1), size):
            rngs = [self.context.rng_for("measure", number) for number in numbers[first : first + size]]
            tallier.add(self.runner.evaluate([Case(condition, rng) for rng in rngs]))
        return tallier

    def warm_up(self, condition: Condition) -> None:
        """Load or compile the kernels that a condition needs, so that timing its trials times nothing else."""
        short = {"steps": 1} if "steps" in self.space.axes else {}
        self.runner.evaluate([Case(condition | short, -1)] * self.runner.batch)

    def holds(self, condition: Mapping[str, Any] | None = None, /, **settings: Any) -> bool:
        """Whether a claim of this one condition is held. A condition always gets the same answer."""
        return self.context.control(self.condition(condition, **settings)).status == "held"

    def check(
        self,
        strategy: st.SearchStrategy[Condition],
        claim: Claim | None = None,
        *,
        holds: Callable[[Outcome], Any] | None = None,
        probability: float | None = None,
        explicit: st.SearchStrategy[Condition] | None = None,
    ) -> Verdict:
        """Claim that trials of the strategy's conditions survive, or satisfy `holds`. Raises Falsified unless held.

        `explicit` spells out what those conditions leave to their rng. Its smallest failure is shown beside a claim
        that fails or is built in, and decides nothing: a claim allows some cases to fail.
        """
        __tracebackhide__ = True
        if callable(claim) or not (holds is None or callable(holds)):
            raise InputError("Give check a function of one trial by name, as holds=lambda trial: ...")
        self._checks += 1
        claim, predicate = claim or self.claim, holds and Predicate(holds, self._test, self.runner)
        drawn, fingerprint = draw(self.context, strategy), ""
        if claim is None:
            name = slug(self._test, str(self._checks) if self._checks > 1 else "")
            said = statement(self.runner, drawn.conditions, predicate)
            claim = Claim(name, "", "", said, {}, self.context.probability)
            fingerprint = f"{derive_rng(said, strategy):x}"
        if probability is not None:
            claim = replace(claim, probability=PROBABILITY.parse(probability))
        test = ClaimTest(self.context, claim, self._alphas, predicate, fingerprint)
        if fingerprint or predicate:
            if reason := self.space.fixed_because(key for condition in drawn.conditions for key in condition):
                raise InputError(f"{self.subject.name} cannot be asked to {claim.statement}: {reason}.")
            self._replay_own(test, drawn.conditions)
        verdict = test.search(drawn)
        if explicit is not None and (verdict.counterexample or claim.built_in):
            self.findings.append(hunt := self.guided.smallest_case(explicit, verdict))
            if verdict.counterexample and hunt.found:
                smallest = f"The smallest single failure: {hunt.found[0].counterexample.description}."
                verdict = verdict.model_copy(update={"note": f"{verdict.note} {smallest}".strip()})
        return self._upheld(verdict)

    def replay(self, claim: Claim, saved: Counterexample) -> Verdict:
        """Raises Falsified unless the condition of a saved counterexample now holds."""
        __tracebackhide__ = True
        return self._upheld(ClaimTest(self.context, claim, self._alphas).replay(saved))

    def boundary(self, ray: Ray | str, width: float | None = None) -> Boundary:
        """Bracket one ray, such as "noise-above" or "severity-above-slice".

        With `width`, in the axis's units, it goes on until the intervals of `estimate` and `halfway` are that narrow,
        or a budget ends.
        """
        rays = self.guided.rays
        if isinstance(ray, str) and ray not in rays:
            raise InputError(f"{ray} is not a boundary. {suggestion(ray, rays)}")
        if not self.context.profile.sweep_trials:
            raise InputError(f"The {self.context.profile.name} profile searches no boundaries. Use default.")
        self.findings.append(found := locate(self.context, rays[ray] if isinstance(ray, str) else ray, width))
        return found

    def survey(self, what: MatrixGroup | MapGrid | Placement | CombinedRay) -> list[Finding]:
        """Measure rows of the matrix, a map, a weak spot, or what fails together with a ray."""
        found: list[Finding]
        match what:
            case MatrixGroup():
                found = [measure_rows(self.context, what)]
            case MapGrid():
                found = [measure_map(self.context, what)]
            case Placement():
                found = [*self.guided.weak_spot(what)]
            case CombinedRay():
                found = [*self.guided.combine(what.name)]
        self.findings += found
        return found

    def condition(self, condition: Mapping[str, Any] | None = None, /, **settings: Any) -> Condition:
        """Settings that a user gave, checked."""
        settings = {**(condition or {}), **settings}
        self.space.require_effect(settings)
        checked = self.space.condition(settings)
        if reason := self.space.fixed_because(checked):
            raise InputError(f"{self.subject.name} cannot be run with {self.space.setting(checked).text}: {reason}.")
        return checked

    def _replay_own(self, test: ClaimTest, drawn: Sequence[Condition]) -> None:
        """What broke a user's own check in an earlier run, unless the check has changed and no longer draws it."""
        __tracebackhide__ = True
        saved = next((each for each in self.saved if each.claim and each.claim.name == test.claim.name), None)
        if not (saved and saved.claim):
            return
        redefined = differences(saved.header.definitions, self.header.definitions)
        unchanged = saved.claim.fingerprint == test.fingerprint and not redefined
        if unchanged or saved.counterexample.setting.settings in [self.space.setting(each).settings for each in drawn]:
            self._upheld(test.replay(saved.counterexample))
        else:
            note = "The check has changed, and no longer draws its saved counterexample."
            self.findings.append(test.verdict(status="not applicable", note=note, replayed=True))

    def _upheld(self, verdict: Verdict) -> Verdict:
        __tracebackhide__ = True
        self.findings.append(verdict)
        if verdict.failed or verdict.status == "undecided":
            raise Falsified(failure_text(self.header, verdict, self.folder), verdict)
        return verdict

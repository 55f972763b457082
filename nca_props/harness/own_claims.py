"""What a user's own `nca.check` claims: its region in words, and its predicate."""

import dis
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from nca_props.records.axis import coordinates
from nca_props.records.condition import Case, Condition
from nca_props.records.errors import InputError
from nca_props.records.finding import Counterexample
from nca_props.records.outcome import Outcome
from nca_props.runner.runner import Runner

MOST_LISTED = 8


@dataclass(frozen=True)
class Predicate:
    """A function of a trial that returns true or false, or asserts."""

    holds: Callable[[Outcome], Any]
    test: str
    runner: Runner
    _assertions: dict[Case, str] = field(default_factory=dict)

    def evaluate(self, cases: Sequence[Case]) -> list[Outcome]:
        """Outcomes in which to survive is to satisfy the predicate."""
        judged = []
        for case, trial in zip(cases, self.runner.evaluate(cases, states=True), strict=True):
            failure = None if self._satisfied(case, trial) else "check failed"
            judged.append(replace(trial, survived=not failure, failure=failure, breach=None, clipped=False, state=None))
        return judged

    def complaint(self, found: Counterexample) -> str:
        """What it asserted of this trial, and how to look at the trial."""
        settings = found.setting.settings
        assertion = self._assertions.get(Case(self.runner.space.condition(settings), found.rng), "")
        return f"{assertion} See it with nca.run({settings}, rng={found.rng})."

    def _satisfied(self, case: Case, trial: Outcome) -> bool:
        try:
            answer = self.holds(trial)
        except AssertionError as error:
            self._assertions[case] = "".join(f"{line}." for line in str(error).strip().splitlines()[:1])
            return False
        except Exception as error:
            error.add_note(f"holds= raised this on nca.run({dict(case.condition)}, rng={case.rng}).")
            raise
        if answer is None and _asserts(self.holds):
            return True
        # An array or a tensor of one element is as good as its element.
        if hasattr(answer, "shape") and set(answer.shape) <= {1}:
            answer = answer.item()
        if not isinstance(answer, bool):
            given = "an array: reduce it with .all()" if hasattr(answer, "shape") else f"{answer!r:.40}"
            raise InputError(f"holds= must return True or False, or use assert. It returned {given}.")
        return answer


def statement(runner: Runner, conditions: Sequence[Condition], predicate: Predicate | None) -> str:
    """To follow "does not". The region is read off the conditions drawn, so any strategy has one."""
    parts = []
    for key, axis in runner.space.axes.items():
        if not any(key in condition for condition in conditions):
            continue
        values = [value for value in dict.fromkeys(c.get(key, axis.origin) for c in conditions) if value is not None]
        if axis.ordered:
            ends = (tuple(map(end, zip(*map(coordinates, values), strict=True))) for end in (min, max))
            values = list(dict.fromkeys(end if isinstance(values[0], tuple) else end[0] for end in ends))
        shown = [axis.domain.show(value) for value in values]
        listed = " to ".join(shown) if axis.ordered else ", ".join(sorted(shown))
        parts.append(f"{axis.title} {listed}" if len(shown) <= MOST_LISTED else f"any {axis.title} drawn")
    region = "; ".join(parts) or "its training condition"
    if predicate is None:
        return f"survive {region}"
    name = getattr(predicate.holds, "__name__", "")
    return f"satisfy {name if name.isidentifier() else 'the check'} under {region}"


def _asserts(function: Callable[..., Any]) -> bool:
    """Whether returning nothing is a pass. Otherwise a forgotten `return` would make a check that cannot fail."""
    steps = list(dis.get_instructions(function)) if hasattr(function, "__code__") else []
    asserting = ("assert" in f"{step.opname} {step.argrepr}".lower() for step in steps if step.opname != "LOAD_CONST")
    # Python 3.12 and 3.13 return a constant in one instruction.
    given = [(a if b.opname == "RETURN_VALUE" else b) for a, b in pairwise(steps) if b.opname.startswith("RETURN_")]
    return any(asserting) and not any(step.argval is True for step in given)

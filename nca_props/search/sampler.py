"""The trials of one search: it hands out fresh rngs, keeps what was measured, and counts what was spent."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat

from nca_props.records.condition import Case, Condition, derive_rng
from nca_props.records.outcome import Evaluate, Outcome


class Sampler:
    """The nth fresh trial always gets the nth rng of `stream`, so findings do not depend on `batch`."""

    def __init__(self, evaluate: Evaluate, stream: int, budget: float = math.inf, batch: int = 1) -> None:
        self._evaluate, self._stream, self.batch = evaluate, stream, batch
        self._drawn = 0
        self._known: dict[Case, Outcome] = {}
        self.samples: defaultdict[Condition, list[tuple[int, Outcome]]] = defaultdict(list)
        """By condition, the rng and outcome of each fresh trial."""
        self.budget = budget
        self.spent = 0

    @property
    def trials(self) -> int:
        return len(self._known)

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.budget

    def outcomes(self, condition: Condition) -> list[Outcome]:
        return [outcome for _, outcome in self.samples.get(condition, ())]

    def sample(self, conditions: Sequence[Condition]) -> list[Outcome]:
        """One fresh trial of each, whatever the budget."""
        return list(self._fresh(conditions))

    def at_least(self, count: int, condition: Condition) -> list[Outcome]:
        """All of a condition's fresh trials, after topping them up to `count`."""
        self.sample([condition] * (count - len(self.outcomes(condition))))
        return self.outcomes(condition)

    def stream(self, condition: Condition, most: int) -> Iterator[Outcome]:
        """Fresh trials for as long as the caller reads on and the budget lasts."""
        return self.each(repeat(condition, most))

    def each(self, conditions: Iterable[Condition]) -> Iterator[Outcome]:
        """The same, with one trial of each condition in turn."""
        waiting = iter(conditions)
        while not self.exhausted and (batch := list(islice(waiting, self.batch))):
            for outcome in self._fresh(batch):
                yield outcome
                if self.exhausted:
                    return

    def again(self, case: Case) -> Outcome:
        """A trial on an rng that was chosen for its result. It is no sample of its condition."""
        if case not in self._known:
            self._note(case, self._evaluate([case])[0])
        return self._known[case]

    def _fresh(self, conditions: Sequence[Condition]) -> Iterator[Outcome]:
        """A trial that is computed ahead but never read leaves no trace, so its rng is still fresh."""
        cases = [Case(each, derive_rng(self._stream, self._drawn + i)) for i, each in enumerate(conditions)]
        for case, outcome in zip(cases, self._evaluate(cases), strict=True):
            self._drawn += 1
            self._note(case, outcome)
            self.samples[case.condition].append((case.rng, outcome))
            yield outcome

    def _note(self, case: Case, outcome: Outcome) -> None:
        self._known[case] = outcome
        self.spent += outcome.cost

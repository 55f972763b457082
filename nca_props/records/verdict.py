"""What became of a claim."""

from typing import Any, Literal

from nca_props.records.finding import Counterexample, Name, Record, Tally


class Verdict(Record):
    """The result of one claim. `held` is certified on average over the conditions drawn, and is no proof."""

    kind: Literal["verdict"] = "verdict"
    name: Name
    capability: str
    statement: str
    region: dict[str, Any] | None = None
    """As a card would state it. None for a user's own strategy."""
    fingerprint: str = ""
    """Of a user's own strategy. A saved counterexample is replayed while this stays the same."""
    predicate: str = ""
    """The user's test, if a function in it judged the trials. Survival then means that the function was satisfied."""
    probability: float
    status: Literal["held", "failed", "undecided", "blocked", "not applicable"]
    conditions: int = 0
    trials: int = 0
    """All that were run, those of shrinking included."""
    evidence: Tally | None = None
    """The fresh trials that decided it, from all over the region: the verdict's k of n."""
    note: str = ""
    counterexample: Counterexample | None = None
    built_in: bool = False
    """It is claimed of every model, whatever the card says."""
    replayed: bool = False
    """This is the verdict on a counterexample that an earlier run saved."""

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "blocked")

"""Saying at its start how long a long run will take."""

from collections.abc import Sequence
from time import perf_counter

from nca_props.harness import Harness
from nca_props.records.condition import Condition

LONG = 180
"""Seconds. A shorter run gets no forecast."""


def seconds_for(nca: Harness, measuring: Sequence[bool]) -> float:
    """Times a few trials. `measuring` says of each selected test whether it measures or tests a claim."""
    profile, trials = nca.context.profile, min(max(nca.runner.batch, 2), 16)
    nca.warm_up(Condition())
    started = perf_counter()
    nca.measure(trials=trials)
    # A rough guess at what a test costs, in trials of the training condition.
    claim, measurement = 4 * profile.examples, 8 * profile.matrix_trials + profile.bracket_budget / 3
    return (perf_counter() - started) / trials * sum(measurement if each else claim for each in measuring)


def forecast(seconds: float, profile: str) -> str:
    length = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
    shorter = "-k selects fewer tests" if profile == "quick" else "The quick profile is far shorter"
    return f"Going by its first trials, this run takes roughly {length}. {shorter}." if seconds > LONG else ""

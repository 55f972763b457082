"""A confirmed failure, made ready to be shown and replayed."""

from nca_props.harness.context import SearchContext
from nca_props.records.condition import Case
from nca_props.records.finding import Counterexample, Placed
from nca_props.records.outcome import Evaluate
from nca_props.search.falsify import Failure
from nca_props.search.tally import tally


def counterexample(
    context: SearchContext, name: str, failure: Failure, evaluate: Evaluate | None = None
) -> Counterexample:
    """It shows the confirmation's median failure by error. `evaluate` judged the trials, if the task did not."""
    runner = context.runner
    failing = sorted(failure.failing, key=lambda trial: (trial[1].survived, trial[1].error))
    failing = [trial for trial in failing if trial[1].survived == failing[0][1].survived]
    rng, outcome = failing[len(failing) // 2]
    case = Case(failure.condition, rng)
    return Counterexample(
        name=name,
        description=runner.plan.describe(case),
        setting=runner.space.setting(case.condition),
        rng=rng,
        failure=outcome.failure or "clipped",
        error=outcome.error,
        breach=outcome.breach,
        confirmation=tally([outcome for _, outcome in failure.confirmation]),
        placed=_placed(context, case, evaluate or runner.evaluate),
        minimal=failure.minimal,
        film=runner.film(case),
    )


def _placed(context: SearchContext, case: Case, evaluate: Evaluate) -> Placed | None:
    pinned = context.runner.plan.pinned(case)
    if pinned == case.condition:
        return None
    # The matrix's rngs played no part in choosing the case, and their growth is shared.
    outcomes = evaluate([Case(pinned, context.rng_for("matrix", i)) for i in range(context.profile.matrix_trials)])
    return Placed(setting=context.runner.space.setting(pinned), tally=tally(outcomes))

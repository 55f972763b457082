"""Measuring fixed conditions: the rows of the matrix, and maps."""

from collections.abc import Sequence
from itertools import product

from nca_props.harness.context import SearchContext
from nca_props.records.condition import Case, Condition
from nca_props.records.finding import Cell, Map, Row, Rows
from nca_props.records.outcome import Outcome
from nca_props.records.plan import MapGrid, MatrixGroup
from nca_props.search.tally import tally


def measure_rows(context: SearchContext, group: MatrixGroup) -> Rows:
    """Every row has the same rngs, so that rows differ by their condition alone and can share their growth."""
    rngs = [context.rng_for("matrix", trial) for trial in range(context.profile.matrix_trials)]
    conditions = {label: context.runner.space.condition(settings) for label, settings in group.rows.items()}
    possible = [condition for condition in conditions.values() if not context.runner.space.fixed_because(condition)]
    cases = [Case(condition, rng) for condition in possible for rng in rngs]
    outcomes = dict(zip(cases, context.runner.evaluate(cases), strict=True))
    rows = [
        row(context, label, condition, [outcomes[Case(condition, rng)] for rng in rngs if condition in possible])
        for label, condition in conditions.items()
    ]
    return Rows(name=group.name, rows=rows)


def row(context: SearchContext, label: str, condition: Condition, outcomes: Sequence[Outcome]) -> Row:
    summary, setting = tally(outcomes), context.runner.space.setting(condition)
    # Never mark the training row blocked: it is the control.
    if condition and (obstacle := context.obstacle([condition])):
        return Row(label=label, setting=setting, tally=summary, status=obstacle.status, note=obstacle.note)
    return Row(label=label, setting=setting, tally=summary, status="clipped" if summary.clipped else "measured")


def measure_map(context: SearchContext, grid: MapGrid) -> Map:
    points = list(product(grid.ys, grid.xs))
    conditions = [context.runner.space.condition(grid.at(x, y)) for y, x in points]
    titles = {key: getattr(grid, key) for key in ("name", "title", "x_title", "y_title", "spatial")}
    if obstacle := context.obstacle(conditions):
        return Map(**titles, note=obstacle.note)
    sampler = context.sampler("map", grid.name)
    sampler.sample([condition for condition in conditions for _ in range(context.profile.map_trials)])
    cells = []
    for (y, x), condition in zip(points, conditions, strict=True):
        outcomes = sampler.outcomes(condition)
        survived = sum(outcome.survived for outcome in outcomes)
        cells.append(Cell(x=x, y=y, trials=len(outcomes), survived=survived, clipped=outcomes[0].clipped))
    return Map(**titles, cells=cells, trials=sampler.trials)

"""Measuring fixed conditions: the rows of the matrix, and maps."""

from collections.abc import Sequence
from itertools import product

from nca_props.harness.bench import Bench
from nca_props.records.condition import Case, Condition
from nca_props.records.finding import Cell, Map, Row, Rows
from nca_props.records.outcome import Outcome
from nca_props.records.plan import MatrixGroup, Plane
from nca_props.search.tally import tally


def measure_rows(bench: Bench, group: MatrixGroup) -> Rows:
    """Every row has the same rngs, so that rows differ by their condition alone and can share their growth."""
    rngs = [bench.rng_for("matrix", trial) for trial in range(bench.profile.matrix_trials)]
    conditions = {label: bench.task.space.condition(settings) for label, settings in group.rows.items()}
    possible = [condition for condition in conditions.values() if not bench.task.space.fixed_because(condition)]
    cases = [Case(condition, rng) for condition in possible for rng in rngs]
    outcomes = dict(zip(cases, bench.task.evaluate(cases), strict=True))
    rows = [
        row(bench, label, condition, [outcomes[Case(condition, rng)] for rng in rngs if condition in possible])
        for label, condition in conditions.items()
    ]
    return Rows(name=group.name, rows=rows)


def row(bench: Bench, label: str, condition: Condition, outcomes: Sequence[Outcome]) -> Row:
    summary, setting = tally(outcomes), bench.task.space.setting(condition)
    # The training condition is no victim of its own failure.
    if condition and (obstacle := bench.obstacle([condition])):
        return Row(label=label, setting=setting, tally=summary, status=obstacle.status, note=obstacle.note)
    return Row(label=label, setting=setting, tally=summary, status="clipped" if summary.clipped else "measured")


def measure_map(bench: Bench, plane: Plane) -> Map:
    points = list(product(plane.ys, plane.xs))
    conditions = [bench.task.space.condition(plane.at(x, y)) for y, x in points]
    titles = {key: getattr(plane, key) for key in ("name", "title", "x_title", "y_title", "spatial")}
    if obstacle := bench.obstacle(conditions):
        return Map(**titles, note=obstacle.note)
    lab = bench.lab("map", plane.name)
    lab.sample([condition for condition in conditions for _ in range(bench.profile.map_trials)])
    cells = []
    for (y, x), condition in zip(points, conditions, strict=True):
        outcomes = lab.outcomes(condition)
        survived = sum(outcome.survived for outcome in outcomes)
        cells.append(Cell(x=x, y=y, trials=len(outcomes), survived=survived, clipped=outcomes[0].clipped))
    return Map(**titles, cells=cells, trials=lab.trials)

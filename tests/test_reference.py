"""A quick sample of the tables from an independent simulator. benchmarks/reference.py runs every row."""

from pathlib import Path

import pytest
from real_curves import contradictions, curves
from reference import FALSE_ALARMS, agreement, model, rows

FIXTURES = Path(__file__).parent / "fixtures"
SNAIL_ROWS = rows(FIXTURES)[::4]
PUBLISHED_SAMPLE = range(0, 240, 20)


def agrees(folder, row):
    _, value = agreement(model(folder, row["model"]), row, 24)
    return value > FALSE_ALARMS / (len(SNAIL_ROWS) + len(PUBLISHED_SAMPLE))


@pytest.mark.parametrize("row", SNAIL_ROWS, ids=lambda row: f"{row['model']} {row['settings']}")
def test_the_snails_agree_with_the_reference(row):
    assert agrees(FIXTURES, row)


@pytest.mark.parametrize("index", PUBLISHED_SAMPLE)
def test_published_models_agree_with_the_reference(zoo, index):
    row = [row for row in rows(zoo) if not row["model"].startswith("snail")][index]
    assert agrees(zoo, row), row


@pytest.mark.parametrize(("regime", "persists", "repairs"), [("grow", 0, 0), ("persist", 1, 0), ("regenerate", 1, 1)])
def test_the_published_lizards_split_by_regime(zoo, regime, persists, repairs):
    nca = model(zoo, f"lizard-{regime}")
    assert (nca.holds(), nca.holds(steps=1000), nca.holds(damage="circle", severity=0.2)) == (True, persists, repairs)


def test_a_bracket_agrees_with_the_measured_curve():
    found = model(FIXTURES, "snail-regenerate").boundary("fire_rate-above")
    assert not contradictions(found, curves(FIXTURES)["snail-regenerate"])
    assert 0.75 <= found.holds_at < found.fails_at <= 0.9

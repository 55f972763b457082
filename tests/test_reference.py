"""A quick sample of the tables from an independent simulator. benchmarks/reference.py runs every row."""

import pytest
from real_curves import contradictions, curves
from reference import FALSE_ALARMS, agreement, model, rows

SAMPLE = range(0, 300, 11)


@pytest.mark.parametrize("index", SAMPLE)
def test_survival_agrees_with_the_reference(zoo, index):
    row = rows(zoo)[index]
    _, value = agreement(model(zoo, row["model"]), row, 24)
    assert value > FALSE_ALARMS / len(SAMPLE), row


@pytest.mark.parametrize(("regime", "persists", "repairs"), [("grow", 0, 0), ("persist", 1, 0), ("regenerate", 1, 1)])
def test_the_published_lizards_split_by_regime(zoo, regime, persists, repairs):
    nca = model(zoo, f"lizard-{regime}")
    assert (nca.holds(), nca.holds(steps=1000), nca.holds(damage="circle", severity=0.2)) == (True, persists, repairs)


def test_a_bracket_agrees_with_the_measured_curve(zoo):
    found = model(zoo, "snail-regenerate").boundary("fire_rate-above")
    assert not contradictions(found, curves(zoo)["snail-regenerate"])
    assert 0.75 <= found.holds_at < found.fails_at <= 0.9

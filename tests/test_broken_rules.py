"""Each planted fault is caught by its own property and no other, and its boundary is found where it was planted."""

import broken
import numpy as np
import pytest
from commands import in_process, stored

from nca_props import Custom, load

CARD = f"""
target = "target.npy"
target_size = 10
target_offset = [0, 0]
colour = "premultiplied"
seed = "alpha+hidden"
canvas = 24
steps = {broken.GROWN}
recovery_steps = 32
"""
# The claims that fail, the kind of failure, the ray, and which of its levels hold.
FAULTS = {
    "Sound": (set(), None, None, None),
    "PositionDependent": ({"translation", "seed"}, "position-dependent", "seed_offset-above-right", lambda dx: dx < 4),
    "CanvasDependent": ({"canvas"}, "deformed", "canvas-above", lambda side: side < 40),
    "DiesAt500": ({"persist"}, "died", "steps-above", lambda steps: steps < 500),
    "NeedsSynchrony": ({"slower"}, "deformed", "fire_rate-below", lambda rate: rate >= 0.8),
    "HealsOnlyCircles": (
        {"band", "rim", "speckle", "rectangle", "slice"},
        "unhealed",
        "severity-above-speckle",
        lambda share: share <= 0.01,
    ),
    "GoesNaN": ({"faster"}, "non-finite", "fire_rate-above", lambda rate: rate <= 0.6),
}


@pytest.fixture
def checkpoint(tmp_path, fault):
    np.save(tmp_path / "target.npy", broken.TARGET)
    np.savez(tmp_path / "model.npz", unused=np.zeros(broken.CHANNELS))
    (tmp_path / "model.toml").write_text(CARD + f"fire_rate = {1.0 if fault == 'NeedsSynchrony' else 0.5}\n")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("fault", FAULTS)
def test_the_right_property_fails(checkpoint, fault):
    arguments = ["--module", f"broken:{fault}", "--profile", "quick", "-n", "0", "-k", "test_claims"]
    result = in_process(checkpoint.parent, "check", checkpoint, *arguments)
    assert result.returncode == bool(FAULTS[fault][0]), result.stderr
    verdicts = stored(checkpoint.parent / "reports/model/partial")["verdicts"]
    failures = {v["name"]: v["counterexample"] for v in verdicts if v["status"] in ("failed", "blocked")}
    assert set(failures) == FAULTS[fault][0]
    assert not failures or FAULTS[fault][1] in {found["failure"] for found in failures.values()}


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != "Sound"])
def test_the_bracket_closes_on_the_planted_boundary(checkpoint, fault):
    *_, ray, holds = FAULTS[fault]
    nca = load(checkpoint, custom=Custom(module=getattr(broken, fault)))
    found, levels = nca.boundary(ray), nca.guided.rays[ray].levels
    assert (found.holds_at, found.fails_at) == (
        [x for x in levels if holds(x)][-1],
        next(x for x in levels if not holds(x)),
    )

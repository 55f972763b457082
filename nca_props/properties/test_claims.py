"""What is claimed of a model. The arguments come from its card, or else are its task's defaults.

To copy a property, leave out its mark and write the ranges in: `conditions(nca, noise=(0, 0.05))`.
"""

from typing import Any

from nca_props.harness import Harness, work
from nca_props.properties.marks import each, each_claim
from nca_props.strategies import conditions, mazes


@each("saved", work.saved)
def test_saved_counterexample(nca: Harness, saved: work.Saved) -> None:
    """What broke a claim in an earlier run no longer does."""
    nca.replay(saved.claim, saved.counterexample)


@each_claim("grow")
def test_grows(nca: Harness) -> None:
    """From its seed, under the training condition, it grows the target."""
    nca.check(conditions(nca))


@each_claim("persist")
def test_persists(nca: Harness, steps: Any) -> None:
    """The pattern lasts when the rollout goes on."""
    nca.check(conditions(nca, steps=steps))


@each_claim("familiar wounds")
def test_repairs_familiar_wounds(nca: Harness, damage: Any, severity: Any) -> None:
    """Wounds of a shape it trained on heal."""
    nca.check(conditions(nca, damage=damage, severity=severity))


@each_claim("unseen wounds")
def test_repairs_unseen_wounds(nca: Harness, damage: Any, severity: Any) -> None:
    """Wounds of a shape it never trained on heal."""
    nca.check(conditions(nca, damage=damage, severity=severity))


@each_claim("larger wounds")
def test_repairs_larger_wounds(nca: Harness, damage: Any, severity: Any) -> None:
    """Wounds that take more than a fifth of the pattern heal."""
    nca.check(conditions(nca, damage=damage, severity=severity))


@each_claim("valid path")
def test_finds_a_valid_path(nca: Harness, demand: Any, **others: Any) -> None:
    """It joins the endpoints of a maze, by a way of any length that crosses no wall."""
    nca.check(conditions(nca, demand=demand, **others), explicit=mazes(nca, demand=demand, **others))


@each_claim("shortest path")
def test_finds_a_shortest_path(nca: Harness, **region: Any) -> None:
    """Its answer is one or more of the shortest paths, and nothing else."""
    nca.check(conditions(nca, **region), explicit=mazes(nca, **region))


@each_claim("no path")
def test_claims_no_path_where_there_is_none(nca: Harness, disconnected: Any, **others: Any) -> None:
    """Between disconnected endpoints, it marks nothing."""
    cut = conditions(nca, disconnected=disconnected, **others)
    nca.check(cut, explicit=mazes(nca, disconnected=disconnected, **others))


@each_claim("longer run")
def test_stays_right_when_run_longer(nca: Harness, steps: Any) -> None:
    """More steps do not spoil its answer to a maze."""
    nca.check(conditions(nca, steps=steps), explicit=mazes(nca, steps=steps))


@each_claim("symmetry")
def test_is_as_right_under_symmetry(nca: Harness, symmetry: Any, **others: Any) -> None:
    """It solves a maze exactly when it solves that maze rotated, reflected, or with its endpoints swapped."""
    nca.check(conditions(nca, symmetry=symmetry, **others), explicit=mazes(nca, symmetry=symmetry, **others))


@each_claim()
def test_translation_invariance(nca: Harness, coupled_shift: Any) -> None:
    """With state, seed and fire masks all shifted, each step is the same step, shifted."""
    nca.check(conditions(nca, coupled_shift=coupled_shift))


@each_claim()
def test_survives_a_shifted_seed(nca: Harness, seed_offset: Any) -> None:
    """It grows wherever the seed is put."""
    nca.check(conditions(nca, seed_offset=seed_offset))


@each_claim()
def test_survives_another_canvas_size(nca: Harness, canvas: Any) -> None:
    """It does not depend on the size of its canvas."""
    nca.check(conditions(nca, canvas=canvas))


@each_claim()
def test_survives_another_fire_rate(nca: Harness, fire_rate: Any) -> None:
    """It does not depend on how often its cells update."""
    nca.check(conditions(nca, fire_rate=fire_rate))


@each_claim()
def test_survives_noise(nca: Harness, noise: Any) -> None:
    """It recovers from noise on every cell."""
    nca.check(conditions(nca, noise=noise))


@each_claim("padding")
def test_survives_other_boundary_conditions(nca: Harness, padding: Any, **placement: Any) -> None:
    """It does not depend on the padding beyond the canvas edge. The default claim puts the seed near a wall."""
    nca.check(conditions(nca, padding=padding, **placement))


@each_claim()
def test_survives_in_region(nca: Harness, /, **region: Any) -> None:
    """Everywhere in the region, it survives. This comes last, and takes every claim that is left."""
    nca.check(conditions(nca, **region))

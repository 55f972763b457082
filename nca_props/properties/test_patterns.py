"""What is claimed of a model that grows a pattern. The regions come from its card, or else are the defaults."""

from nca_props.harness import Harness
from nca_props.properties.marks import each_claim
from nca_props.records.plan import Claim
from nca_props.strategies import conditions


@each_claim("growth", "grow")
def test_grows(nca: Harness, claim: Claim) -> None:
    """From its seed, under the training condition, it grows the target."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "persist")
def test_persists(nca: Harness, claim: Claim) -> None:
    """The pattern lasts when the rollout goes on."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "familiar wounds")
def test_repairs_familiar_wounds(nca: Harness, claim: Claim) -> None:
    """Wounds of a shape it trained on heal."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "unseen wounds")
def test_repairs_unseen_wounds(nca: Harness, claim: Claim) -> None:
    """Wounds of a shape it never trained on heal."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "larger wounds")
def test_repairs_larger_wounds(nca: Harness, claim: Claim) -> None:
    """Wounds that take more than a fifth of the pattern heal."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "translation")
def test_translation_invariance(nca: Harness, claim: Claim) -> None:
    """With state, seed and fire masks all shifted, each step is the same step, shifted."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "seed_offset")
def test_survives_a_shifted_seed(nca: Harness, claim: Claim) -> None:
    """It grows wherever the seed is put."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "canvas")
def test_survives_another_canvas_size(nca: Harness, claim: Claim) -> None:
    """It does not depend on the size of its canvas."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "fire_rate")
def test_survives_another_fire_rate(nca: Harness, claim: Claim) -> None:
    """It does not depend on how often its cells update."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "noise")
def test_survives_noise(nca: Harness, claim: Claim) -> None:
    """It recovers from noise on every cell."""
    nca.check(conditions(nca, **claim.region), claim)


@each_claim("growth", "padding")
def test_survives_other_boundary_conditions(nca: Harness, claim: Claim) -> None:
    """It does not depend on the padding beyond the canvas edge."""
    nca.check(conditions(nca, **claim.region), claim)

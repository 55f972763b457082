"""Profiles are budgets of work."""

from dataclasses import dataclass

from nca_props.records.errors import InputError, suggestion


@dataclass(frozen=True)
class Profile:
    """Budgets count cell updates, in units of what one trial of the model's training condition costs."""

    name: str
    examples: int
    """Conditions tried for a claim."""
    shrink_budget: int
    matrix_trials: int
    sweep_trials: int = 0
    """Trials at each level of a sweep. Without any, no boundary is searched."""
    bracket_budget: int = 0
    bracket_attempts: int = 0
    """Levels that may be put to the sequential test, on each side of the edge."""
    bracket_all: bool = False
    estimate_width: float = 1.0
    """How narrow a boundary's intervals should be, as a share of the range searched."""
    estimate_trials: int = 0
    """The most trials that may be spent on that alone."""
    hunt_examples: int = 0
    hunt_budget: int = 0
    map_trials: int = 0
    pair_maps: int = 0
    """How many of each hunt's failing pairs are mapped."""


QUICK = Profile("quick", examples=32, shrink_budget=400, matrix_trials=8)
DEFAULT = Profile(
    "default",
    examples=40,
    shrink_budget=800,
    matrix_trials=16,
    sweep_trials=4,
    bracket_budget=1200,
    bracket_attempts=3,
    estimate_width=0.12,
    estimate_trials=320,
    hunt_examples=24,
    hunt_budget=800,
    map_trials=3,
    pair_maps=1,
)
THOROUGH = Profile(
    "thorough",
    examples=200,
    shrink_budget=4000,
    matrix_trials=64,
    sweep_trials=12,
    bracket_budget=8000,
    bracket_attempts=6,
    bracket_all=True,
    estimate_width=0.06,
    estimate_trials=4000,
    hunt_examples=150,
    hunt_budget=8000,
    map_trials=16,
    pair_maps=3,
)
PROFILES = {profile.name: profile for profile in (QUICK, DEFAULT, THOROUGH)}


def profile_named(name: str) -> Profile:
    if name.lower() not in PROFILES:
        raise InputError(f"{name} is not a profile. {suggestion(name, PROFILES)}")
    return PROFILES[name.lower()]

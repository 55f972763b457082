"""Profiles are budgets of work."""

from dataclasses import dataclass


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
    hunt_examples: int = 0
    hunt_budget: int = 0
    map_trials: int = 0


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("quick", examples=32, shrink_budget=400, matrix_trials=8),
        Profile("default", 40, 800, 16, 4, 900, 3, hunt_examples=24, hunt_budget=1500, map_trials=3),
        Profile("thorough", 200, 4000, 64, 12, 6000, 6, True, hunt_examples=150, hunt_budget=15000, map_trials=16),
    )
}

"""The claims that follow from a task's axes, and the words for a region."""

from collections.abc import Mapping
from typing import Any

from nca_props.records.domain import Choice
from nca_props.records.space import Space
from nca_props.runner.card import LARGEST_SIDE, MOST_STEPS, PADDING, TrialCard
from nca_props.runner.regions import region_text

DEFAULT_SEVERITY = 0.2
WOUND_KEYS = {"damage", "severity", "wound_at", "wound_angle", "erase", "wounds"}
SINGLE_AXIS_TOPICS = ("seed_offset", "canvas", "fire_rate", "noise", "padding")


def default_regions(card: TrialCard, space: Space) -> dict[str, dict[str, Any]]:
    shapes = space.axes["damage"].domain if "damage" in space.axes else Choice(())
    assert isinstance(shapes, Choice)
    height, width = card.canvas or (1, 1)
    doubled = f"{min(2 * height, LARGEST_SIDE)}x{min(2 * width, LARGEST_SIDE)}"
    regions: dict[str, dict[str, Any]] = {
        "persist": {"steps": [card.steps, max(1000, min(2 * card.steps, MOST_STEPS))]},
        **{shape: {"damage": shape, "severity": [0, DEFAULT_SEVERITY]} for shape in shapes.options},
        "noise": {"noise": [0, 0.05]},
        "slower": {"fire_rate": [round(0.6 * card.fire_rate, 6), card.fire_rate]},
        "faster": {"fire_rate": [card.fire_rate, round(min(1.3 * card.fire_rate, 1), 6)]},
        "canvas": {"canvas": [f"{height}x{width}", doubled]},
        "padding": {"padding": list(PADDING.options)},
    }
    if card.fire_rate == 1:
        del regions["faster"]
    return {name: region for name, region in regions.items() if set(region) <= set(space.axes)}


def wording(region: Mapping[str, Any], card: TrialCard, space: Space, capability: str) -> tuple[str, str, str]:
    """A claim's topic, capability and statement, from the axes that it moves. `capability` is the task's own."""
    keys, text = set(region), region_text(region, space)
    if keys == {"steps"}:
        fewest, most = space.axis("steps").extent(region["steps"])
        if most <= card.steps:
            return "other", capability, f"{capability} in as few as {fewest:,} steps"
        return "persist", "persist", f"persist for {fewest:,} to {most:,} steps"
    if keys == {"damage", "severity"}:
        shapes = space.axis("damage").extent(region["damage"])
        least, most = space.axis("severity").extent(region["severity"])
        # Where the card does not say, the usual recipe's circles count as familiar.
        trained = space.axis("damage").trained
        familiar = set(shapes) <= set(("circle",) if trained is None else trained)
        topic = "larger wounds" if most > DEFAULT_SEVERITY else "familiar wounds" if familiar else "unseen wounds"
        size = f"of {least * 100:g}% to {most * 100:g}%" if least else f"up to {most * 100:g}%"
        *others, last = (f"{shape}s" for shape in shapes)
        return topic, "repair", f"repair {', '.join(others)}{' and ' * bool(others)}{last} {size}"
    topic = next((key for key in SINGLE_AXIS_TOPICS if keys == {key}), "other")
    return topic, "repair" if keys & WOUND_KEYS else "shift", f"survive {text or 'its training condition'}"

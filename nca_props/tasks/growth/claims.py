"""What a growth model is claimed to do: the card's claims, or else the defaults."""

from collections.abc import Mapping
from typing import Any

from nca_props.records.domain import Choice
from nca_props.records.plan import Claim
from nca_props.records.space import Space
from nca_props.tasks.growth.card import LARGEST_SIDE, PADDING, GrowthCard
from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.regions import read_claims, region_text

CAPABILITIES = {"grow": "grow", "persist": "persist", "repair": "repair", "shift": "survive a shift"}
DEFAULT_SEVERITY = 0.2
SEED_SHIFT = 12
WOUND_KEYS = {"damage", "severity", "wound_at", "wound_angle", "erase", "wounds"}
SINGLE_AXIS_TOPICS = ("seed_offset", "canvas", "fire_rate", "noise", "padding")


def growth_claims(card: GrowthCard, space: Space, pattern: Pattern, by_construction: bool) -> list[Claim]:
    """Growth and exact translation invariance are claimed of every model."""
    shift = [min(SEED_SHIFT, size // 4) for size in card.canvas]
    claims = [
        Claim("grow", "grow", "grow", "grow its target", {}, card.probability, built_in=True),
        Claim(
            "translation",
            "translation",
            "shift",
            "step the same wherever the pattern lies",
            {"coupled_shift": [f"{-shift[0]},{-shift[1]}", f"{shift[0]},{shift[1]}"]},
            card.probability,
            "holds by construction for a built-in rule, so it tests the engine" if by_construction else "",
            built_in=True,
        ),
    ]
    tables = card.claims or _default_regions(card, space, pattern)
    return read_claims(tables, space, lambda region: _wording(region, card, space), *claims)


def room(card: GrowthCard, pattern: Pattern, padding: str) -> tuple[int, int, int, int]:
    """How far the seed can move up, down, left and right with the whole target still on the canvas."""
    height, width = card.canvas
    top, bottom, left, right = (0, 0, 0, 0) if padding == "circular" else pattern.reach
    spare = height // 2 + top, (height - 1) // 2 - bottom, width // 2 + left, (width - 1) // 2 - right
    up, down, leftward, rightward = (max(cells, 0) for cells in spare)
    return up, down, leftward, rightward


def _default_regions(card: GrowthCard, space: Space, pattern: Pattern) -> dict[str, dict[str, Any]]:
    shapes = space.axis("damage").domain
    assert isinstance(shapes, Choice)
    up, down, left, right = (min(cells, SEED_SHIFT) for cells in room(card, pattern, card.padding))
    height, width = card.canvas
    doubled = f"{min(2 * height, LARGEST_SIDE)}x{min(2 * width, LARGEST_SIDE)}"
    regions: dict[str, dict[str, Any]] = {
        "persist": {"steps": [card.steps, max(1000, min(2 * card.steps, 10**6))]},
        **{shape: {"damage": shape, "severity": [0, DEFAULT_SEVERITY]} for shape in shapes.options},
        "noise": {"noise": [0, 0.05]},
        "slower": {"fire_rate": [round(0.6 * card.fire_rate, 6), card.fire_rate]},
        "faster": {"fire_rate": [card.fire_rate, round(min(1.3 * card.fire_rate, 1), 6)]},
        "seed": {"seed_offset": [f"{-up},{-left}", f"{down},{right}"]},
        "canvas": {"canvas": [f"{height}x{width}", doubled]},
        "padding": {"padding": list(PADDING.options)},
    }
    if card.fire_rate == 1:
        del regions["faster"]
    return regions


def _wording(region: Mapping[str, Any], card: GrowthCard, space: Space) -> tuple[str, str, str]:
    """A claim's topic, capability and statement, from the axes that it moves."""
    keys, text = set(region), region_text(region, space)
    if keys == {"steps"}:
        fewest, most = space.axis("steps").extent(region["steps"])
        if most <= card.steps:
            return "other", "grow", f"grow in as few as {fewest:,} steps"
        return "persist", "persist", f"persist for {fewest:,} to {most:,} steps"
    if keys == {"damage", "severity"}:
        shapes = space.axis("damage").extent(region["damage"])
        least, most = space.axis("severity").extent(region["severity"])
        # Where the card does not say, the usual recipe's circles count as familiar.
        trained = space.axis("damage").trained
        familiar = set(shapes) <= set(("circle",) if trained is None else trained)
        topic = "larger wounds" if most > DEFAULT_SEVERITY else "familiar wounds" if familiar else "unseen wounds"
        size = f"of {least * 100:g}% to {most * 100:g}%" if least else f"up to {most * 100:g}%"
        return topic, "repair", f"repair {' and '.join(f'{shape}s' for shape in shapes)} {size}"
    topic = next((key for key in SINGLE_AXIS_TOPICS if keys == {key}), "other")
    return topic, "repair" if keys & WOUND_KEYS else "shift", f"survive {text or 'its training condition'}"

"""What a maze model is claimed to do: the card's claims, or else the defaults."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nca_props.records.plan import Claim
from nca_props.records.space import Space
from nca_props.tasks.maze.card import MOST_STEPS, MazeCard
from nca_props.tasks.maze.grid import TURNS
from nca_props.tasks.regions import read_claims, region_text

CAPABILITIES = {"solve": "solve", "persist": "stay right", "refuse": "say there is no path", "shift": "survive a shift"}
LONGER = 8
SYMMETRIES = {
    "rotation": [name for name in TURNS if name.startswith("rotate")],
    "reflection": ["mirror", "flip", "transpose", "antitranspose"],
    "swap": ["swap"],
}


def maze_claims(card: MazeCard, space: Space) -> list[Claim]:
    solve = Claim("solve", "shortest path", "solve", "find a shortest path", {}, card.probability, built_in=True)
    claims = read_claims(
        card.claims or _default_regions(card), space, lambda region: _wording(region, card, space), solve
    )
    vacuous = "holds by construction: a descent cannot cross a wall, so it never reaches such a goal"
    return [replace(claim, note=vacuous) if claim.topic == "no path" and not card.masks else claim for claim in claims]


def _default_regions(card: MazeCard) -> dict[str, dict[str, Any]]:
    return {
        "valid": {"demand": "valid"},
        "disconnected": {"disconnected": True},
        "longer": {"steps": [card.steps, min(LONGER * card.steps, MOST_STEPS)]},
        **{name: {"symmetry": turns} for name, turns in SYMMETRIES.items()},
    }


def _wording(region: Mapping[str, Any], card: MazeCard, space: Space) -> tuple[str, str, str]:
    """A claim's topic, capability and statement, from the axes that it moves."""
    extents = {key: space.axis(key).extent(given) for key, given in region.items()}

    def under(key: str = "") -> str:
        others = region_text({other: given for other, given in region.items() if other != key}, space)
        return f" with {others}" if others else ""

    if "symmetry" in extents:
        return "symmetry", "shift", f"do equally well under {' or '.join(extents['symmetry'])}{under('symmetry')}"
    if extents.get("disconnected") == (True,):
        return "no path", "refuse", f"refrain from marking a path between disconnected endpoints{under('disconnected')}"
    if extents.get("demand") == ("valid",):
        return "valid path", "solve", f"find a valid path{under('demand')}"
    if set(extents) == {"steps"} and extents["steps"][1] > card.steps:
        return "longer run", "persist", "stay right for {:,} to {:,} steps".format(*extents["steps"])
    capability = "solve" if set(extents) <= {"path_length", "steps", "maze"} else "shift"
    return "shortest path", capability, f"find a shortest path{under()}"

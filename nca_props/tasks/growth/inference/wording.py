"""What is said of an inference: in a run's notes, and beside the claims that lean on a guess."""

from collections.abc import Mapping

from nca_props.model.leftovers import twins_note
from nca_props.model.network import Network
from nca_props.model.subject import Subject
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.growing import Fields
from nca_props.tasks.growth.inference.infer import DOUBT, OWN_PATTERN, shown

INFERRED_NOW = "so these were inferred"
WOUNDS = ("damage", "severity", "wounds", "erase")
NOISES = ("noise", "cell_noise", "step_noise")
LEANING = {
    "padding": ("padding", "seed_offset"),
    "alive": (*WOUNDS, *NOISES),
    "fire_rate": ("fire_rate",),
    "canvas": ("canvas",),
    "step_size": ("step_size",),
}
"""By field that growth cannot tell, the axes whose findings depend on it."""


def summary(fields: Fields, origins: Mapping[str, str], has_card: bool) -> list[str]:
    """One line on the fields that were worked out in this run, if there are any."""
    told = [
        f"{key} = {shown(fields[key])}"
        for key, origin in origins.items()
        if origin != "assumed" and fields[key] is not None
    ]
    if not told:
        return []
    lead = "The card does not settle every field" if has_card else "There is no card"
    advice = "" if has_card else " `nca-props init` writes them to a card."
    return [f"{lead}, {INFERRED_NOW}: {', '.join(told)}. The rest is assumed.{advice}"]


def copies(network: Network) -> list[str]:
    return [twins_note(network.prefix, *network.twins)] if network.twins else []


def caveats(card: GrowthCard, subject: Subject) -> dict[str, tuple[str, ...]]:
    """Each with the axes that it concerns, or none if it concerns every claim."""
    found: dict[str, tuple[str, ...]] = {}
    if any(note.startswith(DOUBT) for note in subject.notes):
        found["no convention tried grows the target well, so the checkpoint may be misread"] = ()
    if any(note.startswith(OWN_PATTERN) for note in subject.notes):
        found["judged against its own pattern"] = ()
    for key, axes in LEANING.items():
        if subject.origins.get(key) in ("assumed", "ambiguous") and not (card.calling and key == "alive"):
            value = "x".join(map(str, card.canvas)) if key == "canvas" else getattr(card, key)
            found[f"{key} = {value} in training is assumed"] = axes
    return found

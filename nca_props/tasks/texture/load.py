"""From what the user gave to a texture subject, and from that to its runner."""

from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from nca_props.model.card import card_path, validate
from nca_props.model.custom import Custom
from nca_props.model.network import find_network
from nca_props.model.subject import Subject
from nca_props.records.errors import InputError
from nca_props.runner.runner import Runner
from nca_props.tasks import own
from nca_props.tasks.texture.card import TextureCard
from nca_props.tasks.texture.task import Texture

FILTERS = [
    ("identity", f"sobel_x{gradient}", f"sobel_y{gradient}", f"laplacian{laplacian}")
    for gradient, laplacian in (("", ""), ("/8", "/8"), ("/8", "/16"), ("/8", ""))
]
"""Those in common use, the commonest first."""
TRIAL_CANVAS = 96


def complete(subject: Subject, checkpoint: Path | None, target: Any, custom: Custom) -> Subject:
    """`subject.card` holds what the card states. The result has every field."""
    where = card_path(checkpoint) if checkpoint else subject.name
    if target is not None:
        raise InputError(f"{where}: a texture is judged against the model's own, so it takes no target.")
    card = validate(TextureCard, subject.card, where)
    if custom.module is not None or {"filters", "order"} <= set(subject.card):
        return own.completed(Texture(card), subject, custom)
    if not (forming := _forming(subject, card, custom)):
        raise InputError(
            f"{where}: no common texture rule (identity, Sobel and Laplacian filters) forms a steady texture with "
            "these weights. Run its own code with --module, or state its filters, order and seed_noise in the card."
        )
    best, *rivals = forming
    doubted = [key for key in best if any(rival[key] != best[key] for rival in rivals)]
    notes = [f"Other {' and '.join(doubted)} form a steady texture too. Check the commonest, which was kept."]
    origins = {key: "ambiguous" if key in doubted else "inferred" for key in best if key not in subject.card}
    return own.completed(Texture(card.model_copy(update=best)), subject, custom, origins, notes * bool(doubted))


def start(subject: Subject, custom: Custom, device: str) -> Runner:
    return own.runner_for(Texture(validate(TextureCard, subject.card, subject.name)), subject, custom, device)


def _forming(subject: Subject, card: TextureCard, custom: Custom) -> list[dict[str, Any]]:
    """The conventions under which the weights form a steady texture within the range of colours."""
    options: dict[str, list[Any]] = {"filters": FILTERS, "order": ["interleaved", "blocks"]}
    options |= {key: [getattr(card, key)] for key in options if key in subject.card}
    find_network(subject.tensors, card.weights)
    found = []
    for values in product(*options.values()):
        fields = dict(zip(options, values, strict=True))
        task = Texture(card.model_copy(update=fields | {"canvas": (TRIAL_CANVAS, TRIAL_CANVAS)}))
        with suppress(InputError):
            own.runner_for(task, subject, custom, "cpu").prepare()
            found.append(fields)
    return found

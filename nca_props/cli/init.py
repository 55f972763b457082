"""`nca-props init`: work out a checkpoint's convention and write its card."""

from typing import Annotated

import typer

from nca_props.cli.options import Checkpoint, Module, Target, Task
from nca_props.records.errors import InputError


def init(
    checkpoint: Checkpoint,
    target: Target = None,
    module: Module = None,
    force: Annotated[
        bool, typer.Option("--force", help="Work out again the marked fields of an existing card.")
    ] = False,
    task: Task = None,
) -> None:
    """Work out how a checkpoint was trained to run, and write that in a card beside it."""
    from nca_props.model.card import card_path, read_card
    from nca_props.model.card_text import MEANINGS, card_text
    from nca_props.model.custom import Custom
    from nca_props.model.subject import BUNDLED, locate
    from nca_props.records.writing import write_files
    from nca_props.tasks.growth.inference.wording import INFERRED_NOW
    from nca_props.tasks.registry import load_subject, start_runner

    path = locate(checkpoint)
    card = card_path(path)
    if path.parent == BUNDLED:
        raise InputError(f"{checkpoint} is bundled, and comes with its card.")
    if card.exists() and not force:
        raise InputError(
            f"{card} is there already. With --force, its marked fields are worked out again and the rest is kept."
        )
    custom = Custom(module=module, task=task)
    try:
        subject = load_subject(path, target, custom, renew=MEANINGS)
        start_runner(subject, custom)
    except InputError as refusal:
        if target or task or (card.exists() and {"task", "target"} & set(read_card(card))):
            raise
        # With nothing said of it, a model that grows no pattern may form a texture.
        try:
            subject = load_subject(path, None, custom, {"task": "texture"}, renew=MEANINGS)
            start_runner(subject, custom)
        except InputError:
            raise refusal from None
    text = card_text(subject, card, target)
    write_files({card: text})
    print(text)
    for note in subject.notes:
        if INFERRED_NOW not in note:
            print(f"note: {note}")
    print(f"Wrote {card}")

"""`nca-props init`: work out a checkpoint's convention and write its card."""

from typing import Annotated

import typer

from nca_props.cli.options import Checkpoint, Module, Target
from nca_props.records.errors import InputError


def init(
    checkpoint: Checkpoint,
    target: Target = None,
    module: Module = None,
    force: Annotated[
        bool, typer.Option("--force", help="Work out again the marked fields of an existing card.")
    ] = False,
) -> None:
    """Work out how a checkpoint was trained to run, and write that in a card beside it."""
    from nca_props.model.card import card_path, read_card, read_marks, require_module
    from nca_props.model.custom import Custom
    from nca_props.model.subject import BUNDLED, locate
    from nca_props.records.writing import write_files
    from nca_props.tasks.growth.inference.wording import INFERRED_NOW
    from nca_props.tasks.growth.inference.writing import MEANINGS, card_text
    from nca_props.tasks.growth.load import complete
    from nca_props.tasks.registry import bare_subject, start_runner

    path = locate(checkpoint)
    card = card_path(path)
    if path.parent == BUNDLED:
        raise InputError(f"{checkpoint} is bundled, and comes with its card.")
    if card.exists() and not force:
        raise InputError(
            f"{card} is there already. With --force, its marked fields are worked out again and the rest is kept."
        )
    written, marks = (read_card(card), read_marks(card)) if card.exists() else ({}, {})
    stated = {key: value for key, value in written.items() if not (key in marks and key in MEANINGS)}
    require_module(stated, module, card)
    custom = Custom(module=module)
    subject = complete(bare_subject(path, stated), path, target, custom)
    start_runner(subject, custom)
    text = card_text(subject, card, target)
    write_files({card: text})
    print(text)
    for note in subject.notes:
        if INFERRED_NOW not in note:
            print(f"note: {note}")
    print(f"Wrote {card}")

"""The commented card that `nca-props init` writes."""

from pathlib import Path

import tomlkit

from nca_props.model.card import card_key
from nca_props.model.convention import Convention
from nca_props.model.subject import Subject
from nca_props.records.writing import path_from

NEW_CARD = """\
# How nca-props runs this checkpoint. The first word of each comment says where the value came from:
#   read       from the checkpoint
#   inferred   by running the candidates, or by reading your module
#   ambiguous  another value does about as well, so the more common one was kept
#   assumed    nothing showed it, so this is the usual value
# Reports repeat these words. Once you have checked a value against your training code, delete its comment.
format = 1
task = "{task}"
"""
TRAINING = """
# What training drew, so that reports can say which conditions are held out. An axis left out is unknown.
[training]
# steps = [64, 96]
# damage = "circle"  # or [] if it was never wounded
# severity = [0, 0.4]
# noise = 0
"""
MASKS = ("alive", "alive_threshold", "clamp")
MEANINGS = {
    "filters": "cross-correlation kernels, x right and y down",
    "order": "interleaved (channel by channel) or blocks (filter by filter)",
    "activation": "between the layers",
    "alive": "when a cell must be alive: both, after, before, gate or none",
    "alive_threshold": "on the 3x3 maximum of alpha",
    "alive_wraps": "whether circular padding wraps the alive mask too",
    "clamp": "the state's range after each update",
    "seed": "the channels that start at 1: alpha+hidden, alpha or ones",
    "target_turn": "how the image is turned or mirrored to lie as it grows",
    "target_size": "the longer side that the image is scaled to, or both",
    "background": "where the border's colour is empty: opaque, outside or everywhere",
    "target_offset": "rows and columns from the seed to the image's middle",
    "colour": "premultiplied by alpha, or straight",
    "logits": "how many channels hold the class scores",
    "canvas": "rows and columns",
    "steps": "how long a trial runs",
    "fire_rate": "the share of cells that update in a step",
    "step_size": "what each change is multiplied by",
    "padding": "zeros, circular, reflect or replicate",
}


def card_text(subject: Subject, path: Path, target: Path | None) -> str:
    """A card for `path`. Of one that is there already, only the marked fields change, and their lines are kept."""
    before = path.read_text("utf-8-sig") if path.is_file() else NEW_CARD.format(task=subject.card["task"])
    document = tomlkit.parse(before)
    spelled, unused = {card_key(key): key for key in document}, set[str]()
    if "task" not in spelled:
        document["task"] = subject.card["task"]
    if subject.card["needs_module"]:
        # A module has a rule of its own, but the masks are ours to apply if it returns only the change.
        masked = (subject.card.get("calling") or {}).get("returns", "state") != "state"
        unused = set(Convention.model_fields) - set(MASKS * masked)
        document[spelled.get("needs_module", "needs_module")] = True
    if target:
        document[spelled.get("target", "target")] = path_from(path.parent, target.resolve())
    for key, meaning in MEANINGS.items():
        if key not in subject.origins:
            continue
        origin, value, name = subject.origins[key], subject.card[key], spelled.get(key, key)
        # What could not be fitted stays out, so that each run looks again and repeats its doubt.
        unfitted = key in ("steps", "background", "target_turn") and origin == "assumed"
        if value is None or unfitted or key in unused:
            document.pop(name, None)
        else:
            item = tomlkit.item(value)
            item.trivia.comment_ws, item.trivia.comment = "  ", f"# {origin}: {meaning}"
            document[name] = item
    text = tomlkit.dumps(document) + ("" if path.is_file() else TRAINING)
    # Someone may have edited a value, or added to its comment, and left the mark.
    replaced = [line for line in before.splitlines() if line.strip() and line not in text.splitlines()]
    return text + "".join(f"\n# replaced: {line}" for line in replaced) + "\n" * bool(replaced)

"""What to say when no candidate grows: what was seen, what may be the cause, and the ways out."""

import tempfile

import numpy as np
from PIL import Image

from nca_props.engine.choice import engine_for
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Rollout, World
from nca_props.model.arrays import Floats
from nca_props.model.convention import Convention, build_rule
from nca_props.model.network import Network
from nca_props.records.errors import InputError
from nca_props.tasks.growth.inference.growing import Fields, Snapshot
from nca_props.tasks.growth.inference.search import RESEMBLES, Search
from nca_props.tasks.growth.pictures import on_white

OWN_CODE = "Run its own code with --module pkg.mod:Class."
AS_IT_IS = "To test it as it is, state its filters and order in a card."


def untrained() -> InputError:
    return InputError("It is untrained: its last layer is all zeros, so no cell ever changes. Give a later checkpoint.")


def no_filters(network: Network) -> InputError:
    return InputError(
        f"{OWN_CODE} No known filters give the {network.inputs} inputs of its {network.shape} network from "
        f"{network.channels} channels. If they are usual ones, you can name them in a card instead."
    )


def only_at_another_pace(given: Fields, guessed: Fields, as_it_is: Fields) -> InputError:
    has, needs, otherwise = (
        " and ".join(f"{key} = {value:g}" for key, value in fields.items()) for fields in (given, guessed, as_it_is)
    )
    return InputError(
        f"It is given {has}, but grows well only with {needs}. Growth cannot tell whether that is its rule, or it "
        f"fails as it is. If its code has {needs}, put that in the card. Otherwise put {otherwise} there, and "
        "state its filters and order."
    )


def nothing_grows(
    search: Search,
    closest: Fields,
    network: Network | None,
    target: Floats | None,
    has_own_pattern: bool = False,
    merely_turned: bool = False,
) -> InputError:
    """Leads with the cause that the growths point to. `network` is given if its convention was in doubt."""
    fates, fit = search.fates, search.fit(closest)
    if fates["dies"] >= 0.8 * fates.total():
        cause = "It dies: the rule kills every cell. Its training may have collapsed, or it starts from another seed."
    elif merely_turned:
        cause = (
            "It grows the target, but turned, mirrored or moved. If that is as good, put "
            'align = ["rotation", "reflection", "shift"] in the card.'
        )
    elif target is not None and fit.error <= RESEMBLES:
        cause = (
            f"{OWN_CODE} It grows something like the target, but no convention fits as a trained model's own does. "
            "Either its step differs from all of them, or it is not fully trained."
        )
    elif has_own_pattern:
        cause = (
            "It grows a steady pattern of its own that is unlike the target. Probably this is not the target that it "
            "was trained on, or its first four channels are not RGBA."
        )
    elif network and _fills_a_torus(network):
        cause = (
            "It seems to be a texture model: with no seed and no alive mask, it fills the canvas with a pattern. "
            "`nca-props init`, with no target, writes the card of one."
        )
    elif network:
        unsaved = "" if network.stored else "filters that were never saved, "
        cause = (
            f"{OWN_CODE} Its step probably has something that was not tried, such as {unsaved}a norm or another mask."
        )
    else:
        cause = "Give its target with --target. It may start from another seed, or not be trained yet."
    wanted = "a bounded, repeatable pattern from one seed, and there is no target" if target is None else "the target"
    counts = ", ".join(f"{fate} under {count}" for fate, count in fates.most_common())
    lines = [cause, f"No convention that was tried grows {wanted}. It {counts}."]
    if fit.snapshot:
        error = f" (error {fit.error:.2f}), beside the target" if fit.error < 1 else ""
        lines.append(f"A picture of the closest{error}: {_picture(fit.snapshot, target)}")
    ways = [OWN_CODE] * (OWN_CODE not in cause) + [AS_IT_IS] if network else []
    ways += ["If it has a target, give that with --target."] * bool(network and target is None)
    return InputError("\n".join([*lines, " ".join(["This is no verdict on the model.", *ways])]))


def _fills_a_torus(network: Network) -> bool:
    """Whether the usual texture rule makes colours of a picture's range from an empty state."""
    if network.stored or network.inputs != 4 * network.channels:
        return False
    rule = Convention(filters=("identity", "sobel_x", "sobel_y", "laplacian"), alive="none")
    empty = Patch(np.zeros((32, 32, network.channels), np.float32))
    rollout = Rollout(World((32, 32), (16, 16), 0, "circular", 0.5, 1.0), empty, 0, 192, None)
    (advance,) = engine_for(build_rule(network, rule)).advance([rollout])
    return advance.finite and 0.02 < advance.state.on((32, 32))[..., :3].std((0, 1)).mean() < 1


def _picture(snapshot: Snapshot, target: Floats | None) -> str:
    frames = [snapshot.rgba.cells, *([] if target is None else [target])]
    side = max(max(frame.shape[:2]) for frame in frames) + 8
    sheet = Image.new("RGB", (320 * len(frames), 320))
    for index, frame in enumerate(frames):
        margins = [((side - size) // 2, (side - size + 1) // 2) for size in frame.shape[:2]]
        square = on_white(np.pad(frame, [*margins, (0, 0)]), "premultiplied")
        sheet.paste(square.resize((320, 320), Image.Resampling.NEAREST), (320 * index, 0))
    with tempfile.NamedTemporaryFile(prefix="nca-props-closest-", suffix=".png", delete=False) as file:
        sheet.save(file, "PNG")
    return file.name

"""What to say when no candidate grows: what was seen, what may be the cause, and the ways out."""

import tempfile

import numpy as np
from PIL import Image

from nca_props.model.arrays import Floats
from nca_props.model.network import Network
from nca_props.records.errors import InputError
from nca_props.tasks.growth.inference.growing import Snapshot
from nca_props.tasks.growth.inference.search import Choice
from nca_props.tasks.growth.pictures import on_white

OWN_CODE = "run its own code with --module pkg.mod:Class"


def needs_more_than_weights(network: Network) -> InputError:
    return InputError(
        f"Beside its {network.shape} rule it holds layers that a plain growing NCA has no place for "
        f"({listed(network.unused)}). It probably needs an input besides its state, such as a goal or a condition, "
        f"so the weights alone do not say what it grows. To test it, {OWN_CODE}."
    )


def nothing_grows(choice: Choice, network: Network | None, target: Floats | None) -> InputError:
    """`network` is given if its convention was in doubt."""
    tried, closest = choice.fates.total(), choice.fit.snapshot
    fates = ", ".join(f"{fate} under {count}" for fate, count in choice.fates.most_common())
    wanted = "a bounded, repeatable pattern from one seed, and there is no target" if target is None else "the target"
    lines = [f"None of the {tried} conventions tried grows {wanted}. It {fates}."]
    if closest:
        error = f" (error {choice.fit.error:.2f}), beside the target" if choice.fit.error < 1 else ""
        lines.append(f"A picture of the closest{error}: {_picture(closest, target)}")
    causes = [] if target is None else ["this is not the target it was trained on"]
    if network:
        filters = network.inputs // network.channels
        if filters == 4:
            causes.append(
                f"it is a texture model, with no alpha channel and no target to grow (it has {network.channels} "
                "channels under 4 filters, and 4 filters are usual for those)"
            )
        if not network.stored:
            causes.append(f"its {filters} filters were learned or random and never saved (the file holds none)")
        if network.unused:
            causes.append(
                f"it needs an input besides its state, such as a goal (it also holds {listed(network.unused)})"
            )
        causes.append("its code does something that was not tried, such as a norm or another kind of mask")
    causes += ["it starts from another seed", "it is not trained yet"]
    lines.append("This is no verdict on the model. Possible causes, the likeliest first:")
    lines += [f"  - {cause}" for cause in causes]
    ways = ["give the target with --target"] if target is None else []
    ways += [OWN_CODE, "state its filters and order in a card to test it as it is"] if network else []
    lines.append(f"To go on, {', or '.join(ways)}.")
    return InputError("\n".join(lines))


def listed(names: tuple[str, ...]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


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

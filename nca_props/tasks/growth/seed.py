"""The state that growth starts from."""

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import World
from nca_props.model.custom import Custom
from nca_props.model.rule import ALPHA
from nca_props.records.errors import InputError

LIT = {"alpha+hidden": slice(ALPHA, None), "alpha": slice(ALPHA, ALPHA + 1), "ones": slice(None)}


def seed_state(kind: str, custom: Custom, world: World, channels: int, order: tuple[int, ...] = ()) -> Patch:
    """`order` is that of the engine's channels among those of the user's own seed."""
    if not custom.seed:
        cell = np.zeros((1, 1, channels), np.float32)
        cell[..., LIT[kind]] = 1
        return Patch(cell, *world.seed)
    given = np.asarray(custom.seed(channels), np.float32)
    if given.ndim != 3 or len(given) != channels:
        raise InputError(f"Your seed has the shape {list(given.shape)}. It must be [{channels}, height, width].")
    cells = np.moveaxis(given[list(order)] if order else given, 0, -1)
    rows, columns = (np.arange(n) - n // 2 + at for n, at in zip(cells.shape, world.seed, strict=False))
    if world.padding == "circular":
        rows, columns = rows % world.canvas[0], columns % world.canvas[1]
    down, across = (rows >= 0) & (rows < world.canvas[0]), (columns >= 0) & (columns < world.canvas[1])
    whole = np.zeros((*world.canvas, channels), np.float32)
    whole[np.ix_(rows[down], columns[across])] = cells[np.ix_(down, across)]
    return Patch(whole).trimmed()

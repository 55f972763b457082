"""A task of your own, with its own strategy: python examples/diameter.py

The task is to mark a diameter of a maze, which is any longest shortest path. The model floods twice, which is right in
a maze without loops and wrong in some others. The harness finds one of those, and shrinks it.
"""

import re

import numpy as np
import torch
import torch.nn.functional as F
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import shortest_path

import nca_props
from nca_props import Axis, Episode, InputError, OwnAxis, Task
from nca_props.strategies import conditions

SIDE = 5
CROSS = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def flood_twice(state):
    """Flood from any cell, flood again from the farthest, and walk back from the farthest of that flood."""
    free, depth, again, path = state.split(1, dim=1)

    def most_beside(plane):
        return torch.maximum(F.max_pool2d(plane, (3, 1), 1, (1, 0)), F.max_pool2d(plane, (1, 3), 1, (0, 1)))

    def first_highest(plane):
        """The grid-wide maximum: one cell, or none if the plane is all zero."""
        flat = plane.flatten(1)
        return (plane > 0) * torch.zeros_like(flat).scatter(1, flat.argmax(1, keepdim=True), 1).view_as(plane)

    def anywhere(plane):
        return plane.amax((2, 3), keepdim=True).clamp(max=1)

    beside = most_beside(depth)
    front = free * (depth == 0) * (beside > 0) * (beside + 1) + (1 - anywhere(depth)) * first_highest(free)
    full, farthest = 1 - anywhere(front), first_highest(depth)
    restart, arrive = full * (1 - again), full * again
    # Each cell of the path so far has used up one level of depth.
    due = depth.amax((2, 3), keepdim=True) - path.sum((2, 3), keepdim=True)
    back = first_highest(free * most_beside(path) * (depth == due))
    path = torch.maximum(path, arrive * farthest) + back
    depth = torch.lerp(depth + front, farthest, restart)
    return torch.cat([free, depth, torch.maximum(again, restart), path], dim=1)


def moves(cells):
    """All distances between these cells [n, 2], by ways that stay among them."""
    return shortest_path(abs(cells[:, None] - cells).sum(-1) == 1, method="FW")


def is_diameter(free, marked):
    """True if the marks are as many as the cells of a diameter, and join two cells that are so far apart."""
    apart = moves(np.argwhere(free))
    longest, on = apart[np.isfinite(apart)].max(), marked[free]
    if not marked.sum() == on.sum() == longest + 1:
        return False
    return bool(np.isfinite(moves(np.argwhere(marked)))[apart[on][:, on] == longest].any())


class Rows:
    """The values of the `maze` axis, such as ../.#"""

    def parse(self, given):
        if not re.fullmatch(r"[.#/]*\.[.#/]*", str(given)) or len(set(map(len, given.split("/")))) > 1:
            raise InputError("is not rows of equal length like ../.#, with an open cell.")
        return given

    def show(self, value):
        return value


class Diameter(Task):
    statement = "mark a diameter"
    # Two floods and the walk back each take up to 17 steps in a 5x5 maze.
    defaults = {"steps": 54, "fire_rate": 1, "threshold": 0}
    common = ("steps",)
    inputs = 1
    axes = (OwnAxis("gaps", 0, (0, 8), integer=True), Axis("maze", "maze", Rows(), None, labelled=False))

    def start(self, settings, generator):
        if settings["maze"]:
            free = np.array([list(row) for row in settings["maze"].split("/")]) == "."
        else:
            free = tree(generator)
            # A gap in a wall may close a loop.
            walls = np.flatnonzero(ndimage.binary_dilation(free) & ~free)
            free.flat[generator.permutation(walls)[: settings["gaps"]]] = True
        return Episode(np.concatenate([free[None], np.zeros((3, *free.shape))]), truth=free)

    def measure(self, state, episode):
        return {"error": float(not is_diameter(episode.truth, (state[-1] > 0.5).cpu().numpy()))}

    def render(self, state, episode):
        return torch.stack([state[0], state[0] - state[-1] / 2, state[0] - state[-1]], dim=-1).clamp(0, 1)


def tree(generator):
    """A maze without loops: a cell is only ever opened beside exactly one open cell."""
    free = np.zeros((SIDE, SIDE), bool)
    shoots = np.arange(free.size)
    while len(shoots):
        free.flat[generator.choice(shoots)] = True
        shoots = np.flatnonzero(~free & (ndimage.convolve(free * 1, CROSS, mode="constant") == 1))
    return free


@st.composite
def small_mazes(draw):
    """One connected maze, which shrinks toward few cells and few walls."""
    free = np.ones((draw(st.integers(1, SIDE)), draw(st.integers(1, SIDE))), bool)
    for y, x in draw(st.lists(st.tuples(st.integers(0, SIDE - 1), st.integers(0, SIDE - 1)), max_size=10)):
        free[-1 - y % free.shape[0], -1 - x % free.shape[1]] = False
    regions, count = ndimage.label(free)
    largest = regions == np.bincount(regions.ravel())[1:].argmax() + 1 if count else ~free
    return "/".join(map("".join, np.where(largest, ".", "#")))


def main(rng=0):
    nca = nca_props.load(flood_twice, task=Diameter, rng=rng)
    print("without loops:", nca.check(conditions(nca)).status)
    try:
        # Most small mazes are easy, and a claim of 99% makes it try enough of them.
        nca.check(conditions(nca, maze=small_mazes()), probability=0.99)
    except nca_props.Falsified as failure:
        print(failure)
        return failure.verdict.counterexample.setting.settings["maze"]


if __name__ == "__main__":
    main()

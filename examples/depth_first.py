"""A hand-coded depth-first search, tested as a maze module: python examples/depth_first.py

Its path is always valid, but in a maze with a loop it may go the long way round. So the harness passes it on `valid`,
fails it on `solve`, and shrinks that failure to a single small maze.
"""

import torch
import torch.nn.functional as F
from torch import nn

import nca_props
from nca_props.strategies import conditions, mazes

# The search enters and leaves each of the 36 cells at most once.
CARD = {
    "task": "maze",
    "inputs": ["wall", "start", "goal"],
    "channels": 4,
    "size": 6,
    "wall_density": 0.3,
    "steps": 72,
}


class DepthFirst(nn.Module):
    """A head walks into the first unvisited neighbour, and steps back along its trail when there is none.

    The state is visited, depth along the trail, head, and trail. The last channel is the answer.
    """

    def __init__(self):
        super().__init__()
        # One kernel each for down, right, up and left, which is the order that they are tried in.
        sides = torch.zeros(4, 1, 3, 3)
        sides[range(4), 0, (2, 1, 0, 1), (1, 2, 1, 0)] = 1
        self.register_buffer("sides", sides)

    def look(self, plane):
        """[N, 1, H, W] -> [N, 4, H, W]: what each cell's four neighbours hold."""
        return F.conv2d(plane, self.sides, padding=1)

    def send(self, messages):
        """[N, 4, H, W] -> [N, 1, H, W]: the sum of what each cell's neighbours address to it."""
        return F.conv_transpose2d(messages, self.sides, padding=1)

    def forward(self, seen):
        wall, start, goal, visited, depth, head, _ = seen.split(1, dim=1)
        begins = start * (1 - visited)
        walking = head * (1 - goal)

        unvisited = self.look((1 - wall) * (1 - visited))
        forward = walking * unvisited * (unvisited.cumsum(1) == 1)
        stuck = walking * (unvisited.sum(1, keepdim=True) == 0)
        back = stuck * (depth > 1) * (self.look(depth) == depth - 1)

        depth = depth * (1 - stuck) + self.send(forward * (depth + 1)) + begins
        head = head * goal + self.send(forward + back) + begins
        return torch.cat([torch.maximum(visited, head), depth, head, depth.clamp(max=1)], dim=1)


def counterexample(nca, strategy):
    """The smallest failure among the strategy's conditions, or None if the claim holds."""
    try:
        nca.check(strategy)
    except nca_props.Falsified as failure:
        if failure.verdict.status != "failed":
            raise
        return failure.verdict.counterexample
    return None


def main(rng=0):
    nca = nca_props.load(DepthFirst(), card=CARD, rng=rng)
    for claim, demand in (("valid", "valid"), ("solve", "shortest")):
        print(f"{claim}:", "failed" if counterexample(nca, conditions(nca, demand=demand)) else "held")
    # Those claims are about drawn mazes. This one is about each single maze, so its failure is one.
    smallest = counterexample(nca, mazes(nca))
    print(f"{smallest.description}: {smallest.failure}")
    return smallest.setting.settings["maze"]


if __name__ == "__main__":
    main()

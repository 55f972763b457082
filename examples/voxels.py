"""A task of your own: growing a structure of blocks in three dimensions. docs/tasks.md walks through it.

    nca-props check model.pt --module net.py:Net --task "examples/voxels.py:Voxels('structure.npy')"

The state is [C, depth, height, width]: a score for each class of block (0 is air), a life channel, and hidden ones.
"""

import numpy as np
import torch
import torch.nn.functional as F

from nca_props import Criterion, Episode, Task, Term

PALETTE = np.array([(1, 1, 1), (0.3, 0.6, 0.3), (0.8, 0.5, 0.2), (0.3, 0.4, 0.8), (0.7, 0.3, 0.6), (0.9, 0.8, 0.2)])


class Voxels(Task):
    statement = "build its structure"
    defaults = {"steps": 64, "recovery_steps": 64, "threshold": 0.1}
    common = ("steps", "fire_rate", "damage", "noise")
    searched = {"steps": (8, 500)}
    criteria = {"blocks_right": Criterion(at_least=0.8)}
    claims = {
        "persists": {"steps": [64, 256]},
        "repairs_a_cut": {"damage": "slice", "severity": [0, 0.5]},
    }
    measures = {
        "error": Term(title="error", meaning="1 less the overlap (IoU) of the solid cells with the structure's."),
        "blocks_right": Term(
            title="blocks right", meaning="The share of the structure's blocks that have their class."
        ),
    }
    failures = {"stunted": "Blocks are missing.", "overgrown": "There are blocks where the structure has air."}

    def __init__(self, structure=None, channels=20):
        """`structure` is the path of an array of block classes. By default it is the pillar that `Pillar` builds."""
        self.blocks = torch.from_numpy(np.load(structure)).long() if structure else pillar()
        self.classes, self.width = int(self.blocks.max()) + 1, channels

    def start(self, settings, generator):
        state = torch.zeros(self.width, *self.blocks.shape)
        state[self.classes :, *(side // 2 for side in self.blocks.shape)] = 1
        # A wound's severity is a share of the body.
        return Episode(state, truth=self.blocks, body=self.blocks > 0)

    def measure(self, state, episode):
        built, wanted = state[: self.classes].argmax(0), episode.truth.to(state.device)
        both, either = (built > 0) & (wanted > 0), (built > 0) | (wanted > 0)
        right = ((built == wanted) & both).sum() / (wanted > 0).sum()
        return {"error": 1 - both.sum() / either.sum(), "blocks_right": right}

    def render(self, state, episode):
        return views(state[: self.classes].argmax(0).cpu().numpy())

    def render_truth(self, episode):
        return views(episode.truth.numpy())

    def failure(self, state, episode):
        surplus = (state[: self.classes].argmax(0) > 0).sum() - (episode.truth > 0).sum()
        return "overgrown" if surplus > 0 else "stunted" if surplus < 0 else None


def views(blocks):
    """From two sides, with the nearest block in each line of sight and a white gap between."""
    seen = [np.take_along_axis(blocks, (blocks > 0).argmax(side, keepdims=True), side).squeeze(side) for side in (1, 2)]
    classes = np.hstack([seen[0], np.zeros((len(blocks), 1), int), seen[1]]).T
    return PALETTE[np.where(classes > 0, (classes - 1) % (len(PALETTE) - 1) + 1, 0)]


def pillar():
    blocks = torch.zeros(15, 7, 7, dtype=torch.long)
    blocks[2:13, 2:5, 2:5] = 1
    return blocks


class Pillar(torch.nn.Module):
    """A hand-made rule that builds `pillar()`. Try it with --module examples/voxels.py:Pillar.

    Channels: air, stone, life, and a block's offset from the seed, plus one, along each dimension. A cell beside life
    works out its own offset from its neighbours', and becomes a block if that lies within the pillar.
    """

    def __init__(self, repairs=True):
        super().__init__()
        self.repairs = repairs
        places = torch.stack(torch.meshgrid(*[torch.arange(-1.0, 2)] * 3, indexing="ij"))
        self.register_buffer("toward", -places[:, None], persistent=False)

    def forward(self, state, fire_rate=0.5):
        alive = (state[:, 2:3] > 0.5).float()
        count, *sums = (27 * F.avg_pool3d(torch.cat([alive, state[:, 3:6] * alive], 1), 3, 1, 1)).split([1, 3], 1)
        offsets = ((sums[0] + F.conv3d(alive, self.toward, padding=1)) / count.clamp(min=0.5)).round() - 1
        inside = (offsets.abs() <= state.new_tensor([5, 1, 1]).view(3, 1, 1, 1)).all(1, keepdim=True) & (count > 0.5)
        if not self.repairs:
            # It builds only outward from the seed, so what lies between a cut and the seed never comes back.
            outward = F.conv3d(alive, self.toward, padding=1) * offsets
            inside &= (outward.sum(1, keepdim=True) > 0) | (alive > 0)
        built = torch.cat([torch.zeros_like(alive), inside, inside, (offsets + 1) * inside], 1)
        new = torch.cat([built, state[:, 6:]], 1)
        return torch.where(torch.rand_like(alive) < fire_rate, new, state)

"""Automata put together at random from the parts that people use, each written in more than one way."""

import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

SOBEL = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
BANK = torch.stack([F.pad(torch.ones(1, 1), (1, 1, 1, 1)), SOBEL, SOBEL.T])[:, None]
WALLS = "zeros", "circular", "reflect", "replicate"
ACTIVATIONS = (
    nn.ReLU, lambda: nn.ReLU(inplace=True), nn.SiLU, nn.GELU, lambda: nn.GELU("tanh"), nn.Tanh, nn.Sigmoid, nn.ELU,
    nn.SELU, nn.CELU, nn.Mish, nn.Softplus, nn.Softsign, nn.PReLU, nn.ReLU6, nn.Hardswish, nn.LogSigmoid,
    lambda: nn.LeakyReLU(0.2, inplace=True), lambda: Apply(torch.sin), lambda: Apply(lambda x: (-(x**2)).exp()),
)  # fmt: skip
MASKS = {
    "below": lambda dx, rate: dx * (torch.rand_like(dx[:, :1]) < rate),
    "above": lambda dx, rate: dx * (torch.rand(len(dx), 1, *dx.shape[2:]) > 1 - rate).float(),
    "floor": lambda dx, rate: dx * (torch.rand([len(dx), *dx.shape[2:], 1]) + rate).floor().permute(0, 3, 1, 2),
    "swapped": lambda dx, rate: dx * (torch.rand(len(dx), 1, dx.shape[3], dx.shape[2]) <= rate).mT,
    "bernoulli": lambda dx, rate: dx * torch.bernoulli(torch.full_like(dx[:, :1], rate)),
    "in place": lambda dx, rate: dx.mul_(dx.new_empty(len(dx), 1, *dx.shape[2:]).bernoulli_(rate)),
    "dropout": lambda dx, rate: dx * F.dropout(torch.ones_like(dx[:, :1]), 1 - rate, training=False),
    "filled": lambda dx, rate: dx.masked_fill(torch.empty_like(dx[:, :1]).uniform_() >= rate, 0),
    "numpy": lambda dx, rate: dx * torch.from_numpy(np.random.rand(len(dx), 1, *dx.shape[2:]) < rate),
    "by channel": lambda dx, rate: dx * (torch.rand_like(dx) < rate),
    "continuous": lambda dx, rate: dx * torch.rand_like(dx[:, :1]),
    "none": lambda dx, rate: dx,
}


class Apply(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def pad(x, wall, reach=1):
    return F.pad(x, (reach,) * 4, "constant" if wall == "zeros" else wall)


def perception(choose, c, wall):
    """From c channels to 3c."""

    def conv(inputs, outputs, side=3, gap=1, groups=1):
        return nn.Conv2d(inputs, outputs, side, 1, gap * (side // 2), gap, groups, padding_mode=wall)

    def differences(x):
        padded = pad(x, wall)
        return torch.cat([x, padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1], padded[..., 1:-1, 2:] - x], 1)

    def unfolded(x, layer):
        return layer(F.unfold(pad(x, wall), 3).mT).mT.unflatten(2, x.shape[2:])

    def folded(x):
        return F.conv2d(pad(x.reshape(-1, 1, *x.shape[2:]), wall), BANK).view(len(x), -1, *x.shape[2:])

    def pooled(x):
        return torch.cat([x, F.avg_pool2d(pad(x, wall), 3, 1), F.max_pool2d(pad(x, wall).tanh(), 3, 1)], 1)

    return choose([
        lambda: Apply(lambda x: F.conv2d(pad(x, wall), BANK.repeat(c, 1, 1, 1), groups=c)),
        lambda: conv(c, 3 * c, choose([3, 5, 7]), 1, c),
        lambda: conv(c, 3 * c, 3, choose([1, 2, 3])),
        lambda: nn.Sequential(conv(c, 2 * c), nn.ReLU(), conv(2 * c, 3 * c, groups=c)),
        lambda: Apply(lambda x, *sides: torch.cat([x, *(side(x) for side in sides)], 1), conv(c, c), conv(c, c, 5)),
        lambda: Apply(unfolded, nn.Linear(9 * c, 3 * c)),
        lambda: Apply(differences),
        lambda: Apply(folded),
        lambda: Apply(pooled),
        lambda: Apply(lambda x: torch.stack([x, x.roll(1, 2) - x, x.roll((1, -1), (2, 3))], 2).flatten(1, 2)),
    ])()  # fmt: skip


def last(layer):
    return Apply(lambda x, layer: layer(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), layer)


def network(choose, c, hidden):
    def dense(inputs, outputs):
        return choose([
            lambda: nn.Conv2d(inputs, outputs, 1, bias=choose([True, False])),
            lambda: last(nn.Linear(inputs, outputs)),
            lambda: Apply(lambda x, layer: torch.einsum("oc,nchw->nohw", layer.weight, x), nn.Linear(inputs, outputs)),
            lambda: Apply(lambda x, conv: conv(x.flatten(2)).unflatten(2, x.shape[2:]), nn.Conv1d(inputs, outputs, 1)),
        ])()  # fmt: skip

    norm = choose([
        nn.Identity, nn.Identity, lambda: last(nn.LayerNorm(hidden)), lambda: last(nn.RMSNorm(hidden, 1e-3)),
        lambda: nn.BatchNorm2d(hidden), lambda: Apply(lambda x: F.normalize(x + 0.1)), lambda: nn.Softmax(1),
        lambda: Apply(lambda x: (x - x.mean(1, True)) / (x.std(1, keepdim=True) + 0.1)), lambda: nn.Dropout(0.1),
    ])  # fmt: skip
    head = choose([
        lambda: dense(hidden, c),
        lambda: nn.Sequential(dense(hidden, 2 * c), nn.GLU(1)),
        lambda: Apply(lambda x, one, gate: one(x) * gate(x).sigmoid(), dense(hidden, c), dense(hidden, c)),
        lambda: Apply(lambda x, inner, out: out(x + inner(x).relu()), dense(hidden, hidden), dense(hidden, c)),
    ])  # fmt: skip
    return nn.Sequential(dense(3 * c, hidden), norm(), choose(ACTIVATIONS)(), head())


class Composed(nn.Module):
    """The automaton with this number. `rate` is the share of its updates that happen."""

    def __init__(self, number):
        super().__init__()
        choose = random.Random(number).choice
        self.channels, self.wall, self.mask = choose([5, 8, 12]), choose(WALLS), choose(list(MASKS))
        self.rate = 1.0 if self.mask in ("continuous", "none") else choose([0.25, 0.5, 0.8])
        self.alive, self.limit = choose(["both", "both", "after", "before", "counted", None]), choose([None, None, 2])
        self.channels_last, self.noise, self.inputs = choose([False, True]), choose([0, 0, 0.02]), choose([0, 0, 1])
        with torch.random.fork_rng():
            torch.manual_seed(number)
            self.see = perception(choose, self.channels, self.wall)
            self.net = network(choose, self.channels, choose([7, 16, 40]))

    def living(self, x):
        if self.alive == "counted":
            return F.conv2d(pad((x[:, 3:4] > 0.1).float(), self.wall), torch.ones(1, 1, 3, 3)) > 0
        return F.max_pool2d(pad(x[:, 3:4], self.wall), 3, 1) > 0.1

    def forward(self, x):
        x = x.permute(0, 3, 1, 2) if self.channels_last else x
        before, change = self.living(x), self.net(self.see(x))
        change = change + self.noise * torch.randn_like(change) if self.noise else change
        x[:, self.inputs :] += MASKS[self.mask](change.contiguous(), self.rate)[:, self.inputs :]
        if self.limit:
            x.clamp_(-self.limit, self.limit)
        if self.alive == "after":
            x = torch.where(self.living(x), x, 0)
        elif self.alive:
            x = x * (before if self.alive == "before" else before & self.living(x))
        return x.permute(0, 2, 3, 1) if self.channels_last else x

"""Automata unlike the textbook rule, for timing. Each adds a faint change to the snail's, and so still grows it."""

import torch
import torch.nn.functional as F
from peers import snail_change
from torch import nn

FAINT = 1e-4


class Snail(nn.Module):
    def __init__(self):
        super().__init__()
        self.snail = snail_change()

    def alive(self, x):
        return F.max_pool2d(x[:, 3:4], 3, 1, 1) > 0.1

    def forward(self, x):
        new = x + (self.snail(x) + FAINT * self.own(x)) * (torch.rand_like(x[:, :1]) < 0.5)
        return new * (self.alive(x) & self.alive(new))


class Attentive(Snail):
    """Each cell attends to its nine neighbours, with four heads."""

    def __init__(self):
        super().__init__()
        self.embed, self.out = nn.Conv2d(16, 96, 1), nn.Conv2d(32, 16, 1)

    def own(self, x):
        query, key, value = self.embed(x).chunk(3, 1)
        key, value = (F.unfold(each, 3, padding=1).view(len(x), 4, 8, 9, *x.shape[2:]) for each in (key, value))
        scores = (query.view(len(x), 4, 8, 1, *x.shape[2:]) * key).sum(2, keepdim=True) / 8**0.5
        return self.out((scores.softmax(3) * value).sum(3).flatten(1, 2))


class Recurrent(Snail):
    """A convolutional GRU: two full 3x3 layers, the second of which reads what the first computed."""

    def __init__(self):
        super().__init__()
        self.gates, self.candidate = nn.Conv2d(16, 32, 3, padding=1), nn.Conv2d(16, 16, 3, padding=1)

    def own(self, x):
        update, reset = self.gates(x).sigmoid().chunk(2, 1)
        return update * (self.candidate(reset * x).tanh() - x)


class Steered(Snail):
    """Gradients at two scales, turned by an angle that each cell holds. Mish, noise, and a mask that counts cells."""

    def __init__(self):
        super().__init__()
        self.near, self.far = (nn.Conv2d(16, 32, 3, padding=gap, dilation=gap, groups=16) for gap in (1, 3))
        self.net = nn.Sequential(nn.Conv2d(64, 96, 1), nn.Mish(), nn.Conv2d(96, 16, 1))

    def alive(self, x):
        return F.avg_pool2d((x[:, 3:4] > 0.1).float(), 3, 1, 1) > 0

    def own(self, x):
        seen, cos, sin = torch.cat([self.near(x), self.far(x)], 1), x[:, -1:].cos(), x[:, -1:].sin()
        across, down = seen[:, ::2], seen[:, 1::2]
        return self.net(torch.cat([cos * across + sin * down, cos * down - sin * across], 1)) + torch.randn_like(x)

"""Architectures from the literature, each in the style of a research repository, with random weights."""

import math

import torch
import torch.nn.functional as F
from torch import nn


class GruCell(nn.Module):
    """A gated recurrent update in place of the residual one, with the fire mask as a `where`."""

    def __init__(self, n_channels=16, hidden_size=96):
        super().__init__()
        self.perceive = nn.Conv2d(n_channels, hidden_size, 3, padding="same")
        self.cell = nn.GRUCell(hidden_size, n_channels)

    def step(self, grid, p_update=0.5):
        b, c, h, w = grid.shape
        seen = torch.relu(self.perceive(grid)).permute(0, 2, 3, 1).reshape(b * h * w, -1)
        new = self.cell(seen, grid.permute(0, 2, 3, 1).reshape(-1, c))
        new = torch.where(
            torch.rand(b * h * w, 1, device=grid.device) < p_update, new, grid.movedim(1, 3).flatten(0, 2)
        )
        new = new.view(b, h, w, c).permute(0, 3, 1, 2).clone()
        dead = F.max_pool2d(grid[:, 3:4], kernel_size=3, stride=1, padding=1) <= 0.1
        new[dead.expand_as(new)] = 0
        return new


class LocalAttention(nn.Module):
    """Each cell attends to its 3x3 neighbourhood, with several heads, and then applies an MLP."""

    def __init__(self, dim=16, width=32, heads=4):
        super().__init__()
        self.heads, self.norm, self.qkv = heads, nn.LayerNorm(dim), nn.Linear(dim, 3 * width, bias=False)
        self.bias = nn.Parameter(0.1 * torch.randn(heads, 1, 9))
        self.mlp = nn.Sequential(nn.Linear(width, 64), nn.GELU(), nn.Linear(64, dim))

    def around(self, t, h, w):
        patches = F.unfold(t.transpose(1, 2).unflatten(2, (h, w)), 3, padding=1)
        return patches.view(len(t), self.heads, -1, 9, h * w).permute(0, 4, 1, 3, 2)

    def forward(self, x, n_steps=None):
        b, _, h, w = x.shape
        for _ in range(n_steps or int(torch.randint(8, 32, ()))):
            q, k, v = self.qkv(self.norm(x.flatten(2).transpose(1, 2))).chunk(3, dim=-1)
            q = q.reshape(b, h * w, self.heads, 1, -1)
            scores = q @ self.around(k, h, w).transpose(-1, -2) / math.sqrt(q.shape[-1]) + self.bias
            dx = self.mlp((scores.softmax(-1) @ self.around(v, h, w)).flatten(2)).transpose(1, 2).view_as(x)
            alive = F.max_pool2d(x[:, 3:4], 3, 1, 1).gt(0.1).type_as(x)
            x = (x + 0.1 * dx * torch.distributions.Bernoulli(0.5).sample((b, 1, h, w))) * alive
        return x


class Steerable(nn.Module):
    """Each cell turns its gradients by an angle that it keeps in its last channel. It was written for a GPU."""

    def __init__(self, chn=16, hidden_n=128):
        super().__init__()
        self.sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]).cuda()
        self.lap = torch.tensor([[1.0, 2, 1], [2, -12, 2], [1, 2, 1]], device="cuda")
        self.w1, self.w2 = nn.Conv2d(4 * chn - 3, hidden_n, 1), nn.Conv2d(hidden_n, chn, 1, bias=False)

    def perchannel_conv(self, x, filters):
        b, ch, h, w = x.shape
        y = F.pad(x.reshape(b * ch, 1, h, w), [1, 1, 1, 1], "circular")
        return F.conv2d(y, filters[:, None]).reshape(b, -1, h, w)

    def forward(self, x, update_rate=0.5):
        alive = (F.max_pool2d(F.pad(x[:, 3:4], [1] * 4, "circular"), 3, 1) > 0.1).float()
        state, angle = x[:, :-1], x[:, -1:]
        grad = self.perchannel_conv(state, torch.stack([self.sobel, self.sobel.T]) / 8)
        gx, gy, c, s = grad[:, ::2], grad[:, 1::2], angle.cos(), angle.sin()
        y = torch.cat([state, gx * c + gy * s, gy * c - gx * s, self.perchannel_conv(x, self.lap[None] / 16)], 1)
        b, _, h, w = x.shape
        return (x + self.w2(torch.relu(self.w1(y))) * (torch.rand(b, 1, h, w).cuda() + update_rate).floor()) * alive


class DeepResidual(nn.Module):
    """Two dilated residual blocks with batch norm, an Euler step of 0.2, and a history of states as its result."""

    def __init__(self, channels=16, width=32):
        super().__init__()
        self.steps, self.inward, self.outward = 48, nn.Conv2d(channels, width, 1), nn.Conv2d(width, channels, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3, padding=d, dilation=d), nn.BatchNorm2d(width), nn.LeakyReLU(0.1))
            for d in (1, 2)
        )

    def forward(self, x):
        history = [x]
        for _ in range(self.steps):
            y = self.inward(x)
            for block in self.blocks:
                y = y + block(y)
            before = F.max_pool2d(x[:, 3:4], 3, 1, 1) > 0.1
            x = x + 0.2 * self.outward(y) * torch.randint(0, 2, (len(x), 1, *x.shape[2:]))
            history.append(x := x * torch.logical_and(before, F.max_pool2d(x[:, 3:4], 3, 1, 1) > 0.1))
        return history


STRANGERS = GruCell, LocalAttention, Steerable, DeepResidual

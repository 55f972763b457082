"""The bundled snail as other people would have written and saved it. Nothing here uses the package's own step."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import nn

from nca_props.model.subject import BUNDLED

SNAIL = BUNDLED / "snail.png"
IDENTITY = torch.tensor([[0.0, 0, 0], [0, 1, 0], [0, 0, 0]])
SOBEL_X = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
BANK = torch.stack([IDENTITY, SOBEL_X, SOBEL_X.T])


def weights(blocks=False, scales=(1, 1, 1), arranged=(0, 1, 2), model="snail-regenerate"):
    """The same rule for an author whose filters are BANK[arranged] * scales."""
    saved = load_file(BUNDLED / f"{model}.safetensors")
    first = saved["rule.fc1.weight"].view(128, 16, 3)[..., list(arranged)] / torch.tensor(scales)
    first = (first.transpose(1, 2) if blocks else first).reshape(128, 48, 1, 1).contiguous()
    return {"fc1.weight": first, "fc1.bias": saved["rule.fc1.bias"], "fc2.weight": saved["rule.fc2.weight"]}


def saved(folder, content, card=None, name="model.pt"):
    torch.save(content, folder / name)
    if card is not None:
        (folder / name).with_suffix(".toml").write_text(card, "utf-8")
    return folder / name


class Plain(nn.Module):
    """forward(x, fire_rate=None), with its filters in a buffer."""

    padding = "constant"

    def __init__(self, channels=16, fire_rate=0.5):
        super().__init__()
        self.fire_rate = fire_rate
        self.register_buffer("bank", BANK.repeat(channels, 1, 1)[:, None])
        self.fc1, self.fc2 = nn.Conv2d(3 * channels, 128, 1), nn.Conv2d(128, channels, 1, bias=False)

    def alive(self, x):
        return F.max_pool2d(F.pad(x[:, 3:4], (1, 1, 1, 1), self.padding), 3, 1) > 0.1

    def change(self, x):
        return self.fc2(self.fc1(F.conv2d(F.pad(x, (1, 1, 1, 1), self.padding), self.bank, groups=x.shape[1])).relu())

    def update(self, x, fires, step_size=1.0):
        new = x + step_size * self.change(x) * fires
        return new * (self.alive(x) & self.alive(new))

    def forward(self, x, fire_rate=None):
        return self.update(x, torch.rand_like(x[:, :1]) <= (fire_rate or self.fire_rate))


class Inverted(Plain):
    """Channels last, many steps by default, and cells fire where the draw exceeds the rate."""

    def __init__(self, device):
        super().__init__(fire_rate=0.4)

    def forward(self, x, steps=8, fire_rate=None, angle=0.0):
        x = x.transpose(1, 3)
        for _ in range(steps):
            x = self.update(x, torch.rand_like(x[:, :1]) > (fire_rate or self.fire_rate))
        return x.transpose(1, 3)


class Torus(Plain):
    """The rate is an attribute alone."""

    padding = "circular"

    def forward(self, x, angle=0.0, step_size=1.0):
        return self.update(x, torch.rand_like(x[:, :1]) < self.fire_rate, step_size)


class Deaf(Plain):
    """Ignores its rate, draws from numpy, masks only after the update, clamps, and works in place."""

    def forward(self, x, fire_rate=0.5):
        x += self.change(x) * torch.tensor(np.random.rand(len(x), 1, *x.shape[2:]) < 0.5)
        return (x * self.alive(x)).clamp(-10, 10)


@dataclass
class Prediction:
    steps: int
    image: torch.Tensor


class Boxed(Plain):
    def forward(self, x, steps):
        return Prediction(steps, super().forward(x))


class Conditional(Plain):
    """Takes (state, goal). The snail is goal 0, and only with its goal does it grow."""

    def __init__(self):
        super().__init__()
        self.goals = nn.Embedding(2, 16)

    def forward(self, pair):
        x, goal = pair
        new = x + (self.change(x) + self.goals(goal)[:, :, None, None] - 1) * (torch.rand_like(x[:, :1]) < 0.5)
        return new * (self.alive(x) & self.alive(new)), goal


class FirstGoal(Conditional):
    def forward(self, x):
        return super().forward((x, torch.zeros(1, dtype=torch.long)))


class RowMasks(Plain):
    def forward(self, x):
        return self.update(x, torch.rand_like(x[:, :1, :, :1]) < 0.5)


class Counting(Plain):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return super().forward(x) + self.calls


class OneCanvas(Plain):
    def __init__(self):
        super().__init__()
        self.register_buffer("field", torch.zeros(1, 1, 56, 56))

    def change(self, x):
        return super().change(x) + self.field


class Damped(Plain):
    def forward(self, x, damping=0.0):
        return super().forward(x) * (1 - damping)


def step(x, weights):
    seen = F.conv2d(x, BANK.repeat(16, 1, 1)[:, None], padding=1, groups=16)
    change = F.conv2d(F.conv2d(seen, weights["fc1.weight"], weights["fc1.bias"]).relu(), weights["fc2.weight"])
    new = x + change * (torch.rand_like(x[:, :1]) < 0.5)
    return new * (F.max_pool2d(x[:, 3:4], 3, 1, 1) > 0.1) * (F.max_pool2d(new[:, 3:4], 3, 1, 1) > 0.1)

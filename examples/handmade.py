"""Writes the bundled texture-coral and labels-bars, whose weights are set by hand: python examples/handmade.py FOLDER

Both are built-in rules. A cell sees each channel through four filters, and a layer of ReLUs gives its change.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

SELF, ACROSS, DOWN, LAPLACIAN = range(4)
RULE = 'filters = ["identity", "sobel_x/8", "sobel_y/8", "laplacian/4"]\norder = "blocks"\n'


class Rule:
    """A sum of terms, each `gain * max(0, sum of weight * perception + bias)` added to one channel."""

    def __init__(self, channels):
        self.channels, self.first, self.biases, self.second = channels, [], [], []

    def ramp(self, channel, gain, seen, bias=0.0):
        weights = np.zeros((4, self.channels))
        for place, weight in seen.items():
            weights[place] = weight
        self.first.append(weights.ravel())
        self.biases.append(bias)
        self.second.append(gain * np.eye(self.channels)[channel])

    def linear(self, channel, seen, bias=0.0):
        self.ramp(channel, 1, seen, bias)
        self.ramp(channel, -1, {place: -weight for place, weight in seen.items()}, -bias)

    def save(self, path, card):
        arrays = {"fc1.weight": self.first, "fc1.bias": self.biases, "fc2.weight": np.transpose(self.second)}
        save_file(
            {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}, f"{path}.safetensors"
        )
        Path(f"{path}.toml").write_text(
            f"# Set by hand in examples/handmade.py, and never trained.\nformat = 1\n{card}"
        )


def coral(folder):
    """Turing's reaction and diffusion: an activator u feeds an inhibitor v that spreads faster.

    Nothing but the cells' firing at random breaks the symmetry of the empty canvas.
    """
    rule, u, v = Rule(5), 3, 4
    rule.linear(u, {(SELF, u): 0.3, (SELF, v): -0.5, (LAPLACIAN, u): 0.05}, bias=0.16)
    rule.linear(v, {(SELF, u): 0.4, (SELF, v): -0.4, (LAPLACIAN, v): 0.33}, bias=0.0)
    rule.ramp(u, -1, {(SELF, u): 1}, bias=-1.3)
    rule.ramp(u, 1, {(SELF, u): -1}, bias=0.3)
    for channel, (dark, light) in enumerate([(0.1, 0.95), (0.25, 0.55), (0.4, 0.4)]):
        slope = (light - dark) / 1.2
        rule.linear(channel, {(SELF, u): 0.4 * slope, (SELF, channel): -0.4}, bias=0.4 * (dark - 0.5 - 0.2 * slope))
    rule.save(
        folder / "texture-coral",
        f'task = "texture"\n{RULE}canvas = 96\nsteps = 512\nrecovery_steps = 512\nfire_rate = 0.5\n',
    )


def bars(folder):
    """Class 0 is a lying bar and class 1 a standing one. Edges vote, and the votes spread. It must fail past 45°."""
    rule, image, score = Rule(4), 0, 3
    for sign in (1, -1):
        rule.ramp(score, 0.2, {(ACROSS, image): sign})
        rule.ramp(score, -0.2, {(DOWN, image): sign})
    rule.linear(score, {(SELF, score): -0.01, (LAPLACIAN, score): 0.25})
    card = f'task = "labels"\n{RULE}data = "labels-bars.npz"\nlogits = 1\nsteps = 96\nfire_rate = 0.5\n'
    rule.save(folder / "labels-bars", card)

    generator, (rows, columns) = np.random.default_rng(0), np.mgrid[-11.5:12, -11.5:12]
    labels, images = np.arange(200) % 2, []
    for label in labels:
        angle, length, width = np.radians(90 * label + generator.uniform(-15, 15)), *generator.uniform((5, 1), (8, 2))
        along, across = columns * np.cos(angle) + rows * np.sin(angle), rows * np.cos(angle) - columns * np.sin(angle)
        images.append(np.minimum(length - abs(along), width - abs(across)) + 0.5)
    np.savez_compressed(
        folder / "labels-bars.npz", images=(255 * np.clip(images, 0, 1)).astype(np.uint8), labels=labels
    )


if __name__ == "__main__":
    coral(Path(sys.argv[1]))
    bars(Path(sys.argv[1]))

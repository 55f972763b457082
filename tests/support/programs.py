"""Random cell programs, with more kinds of masks, walls and stages than people write."""

import math
import random
from itertools import product

import numpy as np

from nca_props.model.program import Constant, Draw, Fire, Knob, Linear, Map, Program, Reduce, State, whole

WALLS = [0.0, 0.0, 0.0, "circular", "circular", "reflect", "replicate", 0.05]


class Writer:
    def __init__(self, channels, number=0):
        self.instructions, self.choose = [], random.Random(number).choice
        self.normal = np.random.default_rng(number).standard_normal
        self.state = self.add(State(channels))

    def add(self, instruction):
        self.instructions.append(instruction)
        return whole(len(self.instructions) - 1, instruction.width)

    def map(self, function, *operands):
        reads = [each if isinstance(each, tuple) else self.add(Constant((each,))) for each in operands]
        return self.add(Map(function, tuple(read * (max(map(len, reads)) // len(read)) for read in reads)))

    def clamp(self, x, low, high):
        return self.map("minimum", self.map("maximum", x, low), high)

    def linear(self, read, outputs, groups=1, bias=0.05):
        weight = self.normal((groups, outputs, len(read) // groups), np.float32) * (groups / len(read)) ** 0.5
        return self.add(Linear(read, weight, bias * self.normal(groups * outputs, np.float32)))

    def program(self, output):
        return Program(tuple(self.instructions), output)


def around(read, wall, radius=1, gap=1):
    steps = range(-radius * gap, radius * gap + 1, gap)
    return tuple(tap._replace(dy=dy, dx=dx, wall=wall) for tap in read for dy, dx in product(steps, steps))


def random_program(number):
    channels = random.Random(number).choice([1, 4, 5, 12, 17])
    w = Writer(channels, number)
    choose, x, fire = w.choose, w.state, w.add(Fire())
    bias, wall, alpha = choose([0, 0.05, 0.05]), choose(WALLS), choose(range(channels))

    def rolled(x):
        down = w.map("add", w.map("mul", x, 2.0), tuple(tap._replace(dy=1, wall=wall) for tap in x))
        return w.map("sub", tuple(tap._replace(dx=choose([-1, 2]), dy=choose([0, 0, 1]), wall=wall) for tap in down), x)

    def normed(x):
        centred = w.map("sub", x, w.map("div", w.add(Reduce("sum", x, 1)), len(x)))
        return w.map(
            "div", centred, w.map("sqrt", w.map("add", w.add(Reduce("sum", w.map("pow", centred, 2.0), 1)), 1.0))
        )

    def hidden(x):
        return w.linear(x, choose([1, 7, 26]), bias=bias)

    spatial = [
        lambda x: w.linear(around(x, wall, choose([1, 2]), choose([1, 2])), choose([1, 3]), len(x), bias),
        lambda x: hidden(around(x, choose([wall, *WALLS]))),
        lambda x: x + w.add(Reduce("amax", around(x, choose([wall, -math.inf]), 1, choose([1, 2])), len(x))),
        lambda x: x + rolled(x),
    ]
    local = [
        hidden,
        normed,
        lambda x: w.map(choose(["relu", "silu", "gelu", "tanh", "sin", "abs"]), hidden(x)),
        lambda x: w.map("add", x, w.map("relu", x)),
        lambda x: w.clamp(hidden(x), -0.1, 0.2),
        lambda x: w.map("mul", x, choose([fire, w.add(Draw("uniform", 0, len(x)))])),
        lambda x: w.map("add", x, w.map("mul", w.add(Draw("normal", 1, len(x))), 0.01)),
    ]
    seen = x
    for kinds in choose([[spatial, local], [spatial, local, local], [local, spatial], [spatial, local, spatial], []]):
        seen = choose(kinds)(seen)
    change = w.map("mul", w.linear(seen, channels, bias=bias), w.add(Knob("step_size")))

    def alive(x):
        one, radius, threshold = x[alpha : alpha + 1], choose([1, 1, 1, 2, 0]), choose([0.1] * 20 + [0.2, -0.01])
        edge = choose([wall, wall, -math.inf])

        def pooled(x, function="amax", edge=edge):
            return w.add(Reduce(function, around(x, edge, radius), 1))

        return choose([
            *[lambda: w.map("lt", threshold, pooled(one))] * 10,
            lambda: w.map("le", threshold, pooled(one)),
            lambda: w.map("eq", w.map("le", pooled(one), threshold), 0.0),
            lambda: w.map("lt", choose([0.0, 0.5, 1.5]), pooled(w.map("lt", threshold, one), "sum", wall)),
            lambda: pooled(w.map("lt", threshold, one)),
            lambda: w.map("lt", threshold, pooled(w.map("abs", one))),
        ])()  # fmt: skip

    before, mask = alive(x), choose([fire, fire, fire, w.add(Draw("uniform", 2, 1)), 1.0])
    if choose([False, False, False, True]):
        mask = w.map("mul", before, mask)
    kept = choose([x, x, x, x, x, w.map("mul", x, 0.9)])
    x = w.map("add", kept, w.map("mul", change, mask))
    finishes = [
        lambda x: w.map("mul", x, before),
        lambda x: w.map("where", alive(x), x, 0.0),
        lambda x: w.clamp(x, *choose([(-0.3, 0.4), (0.0, 0.4), (0.02, 0.4), (-0.3, 0.05)])),
        lambda x: w.state[:1] + x[1:],
    ]
    for index in choose([[], [0], [1], [1, 0], [1, 0], [0, 1], [2], [2, 1, 0], [1, 0, 2], [3, 1], [1, 0, 3], [1, 1]]):
        x = finishes[index](x)
    return w.program(x)

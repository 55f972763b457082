"""The product beside dense peers, in one run on one core: 256 steps of the snail, with our scoring included.

python benchmarks/engine.py [cpu|cuda]
"""

import os
import sys
import time
from itertools import count, pairwise
from statistics import median

DEVICE = "cuda" if "cuda" in sys.argv else "cpu"
CLOCK = time.process_time if DEVICE == "cpu" else time.perf_counter
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import numpy as np  # noqa: E402  (the libraries count their cores when they are imported)
import torch  # noqa: E402
from peers import peers, seeds  # noqa: E402

import nca_props  # noqa: E402
from nca_props.engine.choice import engine_for  # noqa: E402
from nca_props.engine.patch import Patch  # noqa: E402
from nca_props.engine.rollout import Probe, Rollout, World  # noqa: E402
from nca_props.model.rule import Layer, Rule  # noqa: E402
from nca_props.records.condition import Case  # noqa: E402

STEPS, ROUNDS = 256, 7
BATCH = 1 if DEVICE == "cpu" else 1024
RNGS = count()
SHAPES = [(12, 4, [96]), (21, 3, [64, 64]), (32, 3, [256, 256])]


def timed(runs, rounds=ROUNDS):
    """Median milliseconds a trial. The runs take turns, so that a busy moment slows them all."""
    times = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            started = CLOCK()
            run()
            times[name].append((CLOCK() - started) * 1000 / BATCH)
    return {name: median(each[1:]) for name, each in times.items()}


def show(title, times):
    lines = (f"  {name:14}{ms:9.3f} ms {ms / times['nca-props']:6.1f}x" for name, ms in times.items())
    print(title, *lines, sep="\n", flush=True)


def sgemm_rate():
    """GFLOP/s of the faster of torch's and numpy's matrix products."""
    square = torch.rand(1024, 1024)
    times = timed({"torch": lambda: square @ square, "numpy": lambda: square.numpy() @ square.numpy()})
    return 2 * 1024**3 / (min(times.values()) * BATCH) / 1e6


def shape_rate(channels, filters, hidden):
    """GFLOP/s of useful arithmetic for a rule of another shape, which updates every cell."""
    random, sizes = np.random.default_rng(0), [channels * filters, *hidden, channels]
    layers = [Layer(random.normal(0, 0.01, (b, a)), np.zeros(b)) for a, b in pairwise(sizes)]
    rule = Rule(random.normal(0, 0.1, (filters, channels, 3, 3)), tuple(layers), alive="none").convert(np.float32)
    state, probe = Patch(random.random((64, 64, channels), np.float32)), Probe(np.zeros((64, 64, 8), np.float32))
    rollout, engine = Rollout(World((64, 64), (32, 32), 0), state, 0, 64, probe), engine_for(rule)
    flops = engine.advance([rollout])[0].cost * 2 * sum(layer.weight.size for layer in layers)
    return flops / timed({"": lambda: engine.advance([rollout])})[""] / 1e6


def main():
    torch.set_num_threads(1)
    nca = nca_props.load(device=DEVICE)
    engine, costs = nca.runner.engine, []
    others = peers(engine.rule, DEVICE)

    def grown(side):
        # As a shift, the canvas would reuse the growth of the training condition.
        sized = nca_props.load(card={"canvas": side}, device=DEVICE)
        runner, condition = sized.runner, sized.condition(steps=STEPS)
        return lambda: costs.append(runner.evaluate([Case(condition, next(RNGS)) for _ in range(BATCH)])[0].cost)

    def beside_peers(title, ours, start):
        times = timed({"nca-props": ours} | {name: lambda run=run: run(start, STEPS) for name, run in others.items()})
        show(title, times)
        return times["nca-props"]

    milliseconds = beside_peers("snail, 64x64", grown(64), seeds(BATCH, 64, DEVICE))
    rate = median(costs) * 2 * sum(layer.weight.size for layer in engine.rule.layers) / milliseconds / 1e6
    beside_peers("snail, 96x96", grown(96), seeds(BATCH, 96, DEVICE))

    # Noise this strong leaves the whole canvas overgrown.
    probe, noise = Probe(np.zeros((64, 64, 8), np.float32)), np.random.default_rng(0).normal(0, 0.5, (64, 64, 16))
    (full,) = engine.advance([Rollout(World((64, 64), (32, 32), 0), Patch(noise.astype(np.float32)), 0, STEPS, probe)])
    rollouts = [Rollout(World((64, 64), (32, 32), rng), full.state, 0, STEPS, probe) for rng in range(BATCH)]
    start = torch.tensor(full.state.on((64, 64)), device=DEVICE).movedim(-1, 0).repeat(BATCH, 1, 1, 1)
    beside_peers(f"{full.state.cells.any(2).mean():.0%} of 64x64 alive", lambda: engine.advance(rollouts), start)

    if DEVICE == "cpu":
        sizes = timed({side: grown(side) for side in (64, 512)})
        print(f"512x512 costs {sizes[512] / sizes[64]:.2f}x what 64x64 does")
        sgemm = sgemm_rate()
        for channels, filters, hidden in SHAPES:
            shape = f"{channels} channels, {filters} filters, hidden {hidden}"
            print(f"{shape}: {shape_rate(channels, filters, hidden):.0f} GFLOP/s")
        print(f"the MLP's arithmetic over a whole trial: {rate:.0f} GFLOP/s, {rate / sgemm:.0%} of sgemm's {sgemm:.0f}")


if __name__ == "__main__":
    main()

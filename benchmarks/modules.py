"""What a user's module costs: opening it, and 256 steps through an engine beside its own eager loop, on one core.

python benchmarks/modules.py
"""

import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import torch

from nca_props.engine.choice import engine_for
from nca_props.engine.dense import DenseEngine
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout, World
from nca_props.model.own.opening import Contract, open_module
from nca_props.model.readers import read_tensors

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS / "support"))

STEPS, TURN, CANVAS = 256, 4, (64, 64)
SEED = Patch(np.float32([[[0] * 3 + [1] * 13]]), 32, 32)


def ratios(model, engine):
    """The engine's time over the module's own loop's, without scoring and with it. They take short turns."""
    world, module = World(CANVAS, (32, 32), 0, model.own.padding), model.step.call.module
    probes = {"bare": None, "scored": Probe(np.zeros((*CANVAS, 8), np.float32))}
    grown = engine.advance([Rollout(world, SEED, 0, 64)])[0].state
    first = torch.tensor(grown.on(CANVAS)).movedim(-1, 0)[None].contiguous()

    @torch.no_grad()
    def eager():
        state = first
        for _ in range(STEPS // TURN):
            state = module(state)

    runs = {"eager": eager}
    runs |= {k: lambda p=p: engine.advance([Rollout(world, grown, 64, STEPS // TURN, p)]) for k, p in probes.items()}
    times = {name: [] for name in runs}
    for _ in range(4 * TURN):
        for name, run in runs.items():
            started = time.process_time()
            run()
            times[name].append(time.process_time() - started)
    shares = [median(np.divide(times[name], times["eager"])) for name in probes]
    return f"{median(times['eager']) * TURN * 1000:.0f} ms | {shares[0]:.2f} | {shares[1]:.2f}"


torch.set_num_threads(1)
print("| Module | Opening | Runs | Its own loop | Engine / loop | With scoring |\n|---|--:|---|--:|--:|--:|")
for name in sys.argv[1:] or ("Global", "Positional", "Branching", "Plain"):
    started = time.process_time()
    model = open_module(f"ways:{name}", read_tensors(TESTS / "fixtures/ways/Plain.safetensors"), Contract([CANVAS]))
    opening = time.process_time() - started
    engine = DenseEngine(model) if model.program else engine_for(model)
    print(f"| {name} | {opening:.2f} s | {'interpreted' if model.program else 'as it is'} | {ratios(model, engine)} |")

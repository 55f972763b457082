"""Harden maze-learned beside its control, and print the share of fresh mazes that each result solves.

    python benchmarks/maze_hardening.py FOLDER [--rngs 0 1 2] [--methods hardened no-evolve uniform]

Checkpoints are kept in FOLDER, and those already there are not trained again.
"""

import argparse
import time
from pathlib import Path

import nca_props
from nca_props.hardening.rounds import Method, harden
from nca_props.tasks.training import Run

METHODS = {"hardened": Method(), "no-evolve": Method(shifts=False), "uniform": Method(uniform=True)}
UPDATES, LEARNING_RATE = 500, 1e-3
"""The defaults of `nca-props harden`."""
MEASURING_RNG = 7
COLUMNS = {
    "16x16": (1000, {}),
    "32 moves": (300, {"path_length": 32}),
    "48 moves": (100, {"path_length": 48}),
    "backtracker": (200, {"generator": "backtracker"}),
    "caves": (200, {"generator": "caves"}),
    "rooms": (200, {"generator": "rooms"}),
    "8x8": (200, {"size": 8}),
    "32x32": (100, {"size": 32}),
}
"""Trials and settings."""


def row(name: str, checkpoint: str | Path) -> str:
    nca = nca_props.load(checkpoint, rng=MEASURING_RNG)
    shares = [nca.measure(settings, trials=trials).survived / trials for trials, settings in COLUMNS.values()]
    return " | ".join([name, *(f"{share:.1%}" for share in shares)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rngs", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--methods", choices=METHODS, nargs="+", default=["hardened", "no-evolve"])
    given = parser.parse_args()
    print(" | ".join(["", *COLUMNS]))
    for rng in given.rngs:
        for method in given.methods:
            run = Run(given.folder / f"{method}-{rng}.safetensors", UPDATES, rng, LEARNING_RATE, snapshots=1)
            if not run.out.exists():
                started = time.process_time()
                harden(nca_props.load("maze-learned", rng=rng), None, run, METHODS[method], lambda done, loss: None)
                print(f"trained in {(time.process_time() - started) / 60:.1f} CPU minutes")
            print(row(f"{method}, rng {rng}", run.out), flush=True)
    print(row("maze-learned", "maze-learned"))


if __name__ == "__main__":
    main()

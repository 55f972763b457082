"""One training update on the snail: the sparse step against the dense eager recipe, on one thread.

python benchmarks/training.py
"""

import time

import torch

from nca_props.engine.rollout import Probe, Rollout
from nca_props.harness import load
from nca_props.records.condition import Case, Condition
from nca_props.tasks.growth.training.gradients import plain_backward, sparse_backward
from nca_props.tasks.growth.training.weights import parameters, trainable

BATCH, STEPS, REPEATS = 8, 80, 2


def update(method, rule, rollouts):
    """The least CPU time of a few updates, and the gradients."""
    times = []
    for _ in range(REPEATS):
        tensors = trainable(rule, "cpu")
        optimizer = torch.optim.Adam(parameters(tensors).values())
        began = time.process_time()
        method(tensors, rollouts)
        optimizer.step()
        times.append(time.process_time() - began)
    return min(times), [tensor.grad for tensor in parameters(tensors).values()]


def main():
    torch.set_num_threads(1)
    task = load("snail-regenerate").runner
    trials = [task.trial(Case(Condition(), rng)) for rng in range(BATCH)]
    seeds = [Rollout(trial.world, trial.first_state(), 0, STEPS, Probe(trial.episode.truth.probe)) for trial in trials]
    # As in a pool's batch, all but one start fully grown, which is the sparse step's dearest case.
    grown = task.engine.advance(seeds)
    batch = (
        seeds[:1]
        + [Rollout(r.world, end.state, STEPS, STEPS, r.probe) for r, end in zip(seeds, grown, strict=True)][1:]
    )

    dense_time, dense = update(plain_backward, task.engine.rule, batch)
    sparse_time, sparse = update(sparse_backward, task.engine.rule, batch)
    difference = max(float((ours - theirs).norm() / theirs.norm()) for ours, theirs in zip(sparse, dense, strict=True))
    print(f"batch {BATCH}, {STEPS} steps, 64x64")
    print(f"dense eager {dense_time:.3f} s, sparse {sparse_time:.3f} s: {dense_time / sparse_time:.1f} times faster")
    print(f"largest relative difference between gradients: {difference:.1e}")


if __name__ == "__main__":
    main()

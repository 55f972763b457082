"""Without a card, the kernel runs under Triton's interpreter and is compiled for one. Neither can show a data race."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from rules import random_rollout

from nca_props.engine.halving import within_memory
from nca_props.records.errors import InputError

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs triton")


def run(check, **variables):
    """In a new process, as Triton chooses between compiling and interpreting when it is imported."""
    env = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", f"import gpu_checks; gpu_checks.{check}()"], env=env, check=True)


@needs_triton
def test_a_batch_of_differing_conditions_equals_the_plain_step():
    run("equals_plain_step", TRITON_INTERPRET=str(int(not torch.cuda.is_available())))


@needs_triton
def test_the_kernel_compiles_within_the_shared_memory_of_a_t4(tmp_path):
    run("compiles", TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))


def test_running_out_of_memory_shrinks_the_batch():
    def together(batch, room=3):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return [rollout.world.rng for rollout in batch]

    batch = [random_rollout(rng, 4, (2, 2)) for rng in range(11)]
    assert within_memory(together, batch) == list(range(11))
    with pytest.raises(InputError, match="One 2x2 canvas does not fit"):
        within_memory(lambda some: together(some, room=0), batch)

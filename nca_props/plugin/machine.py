"""Sharing the machine: workers times threads never exceeds the cores."""

import math
import os
import sys
from pathlib import Path

QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cores() -> int:
    """What this process may use. A container's quota, which xdist does not read, can be far below the host's count."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = QUOTA.read_text().split() if QUOTA.is_file() else ("max", "")
    return count if quota == "max" else min(count, math.ceil(int(quota) / int(period)))


def worker_count(device: str) -> int | None:
    """What `-n auto` means: one worker a core, or one a card."""
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    if device == "cpu":
        return cores()
    import torch

    return max(torch.cuda.device_count(), 1)


def device_for(device: str, worker: int) -> str:
    if device != "cuda":
        return device
    import torch

    return f"cuda:{worker % max(torch.cuda.device_count(), 1)}"


def limit_threads(workers: int) -> None:
    from threadpoolctl import threadpool_limits

    threads = max(cores() // workers, 1)
    # The variable reaches a torch that is imported later; the call reaches one that already was.
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)

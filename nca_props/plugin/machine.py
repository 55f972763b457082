"""Sharing the machine: one worker a core, and one thread a worker."""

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


def limit_threads() -> None:
    """A step is too small to share: threads mostly wait for each other, and for long on a busy machine."""
    from threadpoolctl import threadpool_limits

    # The variables reach a torch that is imported later; the calls reach one that already was.
    asked = os.environ.setdefault("OMP_NUM_THREADS", "1")
    threads = int(asked) if asked.isdigit() and int(asked) else 1
    os.environ["MKL_NUM_THREADS"] = str(threads)
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)

"""`nca-props check` on the bundled model: its time, its memory, and where the time goes.

python benchmarks/whole_run.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = Path(sys.executable).parent / "nca-props"


def measured(*command):
    """Seconds, the megabytes of its largest process, and what it printed."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        return seconds, usage.ru_maxrss / 1024, output.read()


def instrumented(folder):
    """A serial run, with a clock round the kernel and a count of the cell steps that a dense loop would take."""
    from nca_props.cli import app
    from nca_props.engine.cpu import engine
    from nca_props.runner.trial import Trial

    totals, kernel, run = {"kernel": 0.0, "dense": 0}, engine.advance, Trial.run

    def clocked(*arguments):
        started = time.perf_counter()
        result = kernel(*arguments)
        totals["kernel"] += time.perf_counter() - started
        return result

    def counted(trial):
        totals["dense"] += trial.length * trial.world.canvas[0] * trial.world.canvas[1]
        return run(trial)

    engine.advance, Trial.run = clocked, counted
    try:
        app(["check", "--report-dir", folder, "-n", "0"])
    finally:
        print(json.dumps(totals))


def eager_seconds_a_cell_step():
    import torch
    from peers import seeds, torch_loop

    import nca_props

    torch.set_num_threads(1)
    loop, times = torch_loop(nca_props.load().runner.engine.rule, "cpu", compiled=False), []
    for _ in range(5):
        started = time.perf_counter()
        loop(seeds(1, 64, "cpu"), 128)
        times.append(time.perf_counter() - started)
    return min(times) / 128 / 64**2


def main():
    from nca_props.report.reading import read_report

    with tempfile.TemporaryDirectory() as folder:
        seconds = {}
        for profile in ("quick", "default"):
            seconds[profile], megabytes, _ = measured(
                COMMAND, "check", "--profile", profile, "--report-dir", folder, "-n", 2
            )
            trials = read_report(Path(folder) / "snail-regenerate").trials
            print(f"{profile}, -n 2: {seconds[profile]:.1f} s, {trials} trials, at most {megabytes:.0f} MB a process")
        serial, _, output = measured(sys.executable, __file__, folder)
    totals = json.loads(output.splitlines()[-1])
    print(f"default, -n 0: {serial:.1f} s, {totals['kernel'] / serial:.0%} in the kernel")
    print(f"-n 2 is {serial / seconds['default']:.2f}x -n 0")
    eager = totals["dense"] * eager_seconds_a_cell_step() / 2
    print(f"its trials in the eager loop on 2 cores: {eager:.0f} s, {eager / seconds['default']:.0f}x")


if __name__ == "__main__":
    instrumented(sys.argv[1]) if sys.argv[1:] else main()

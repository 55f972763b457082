"""Small and large inputs through the command line: ten times the work, start-up, and the first run's compiling.

python benchmarks/scaling.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from whole_run import COMMAND, measured

from nca_props.model.subject import BUNDLED


def trials(count, *settings):
    """The trials' own seconds, and the process's megabytes."""
    _, megabytes, output = measured(COMMAND, "run", "snail-regenerate", "--json", "--trials", count, "--set", *settings)
    return json.loads(output)["seconds"], megabytes


def checkpoints(count):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(BUNDLED / "snail.png", folder)
        for number in range(count):
            for suffix in (".safetensors", ".toml"):
                shutil.copy(BUNDLED / f"snail-regenerate{suffix}", Path(folder) / f"step{number}{suffix}")
        return measured(COMMAND, "check", f"{folder}/step*", "--profile", "quick", "--report-dir", folder)[:2]


def tenfold(title, small, large):
    seconds = f"{small[0]:.1f} -> {large[0]:.1f} s ({large[0] / small[0]:.1f}x)"
    print(f"10x the {title}: {seconds}, {small[1]:.0f} -> {large[1]:.0f} MB", flush=True)


def other_commands():
    with tempfile.TemporaryDirectory() as folder:
        model = shutil.copy(BUNDLED / "snail-regenerate.safetensors", folder)
        print(f"init: {measured(COMMAND, 'init', model, '--target', BUNDLED / 'snail.png')[0]:.1f} s")
        example = Path(__file__).parent.parent / "reports" / "example"
        print(f"compare: {measured(COMMAND, 'compare', example, example, '--report-dir', folder)[0]:.1f} s")
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    output = measured(COMMAND, "run", "snail-regenerate", "--json", "--trials", 8, "--module", "peers:foreign_step")[2]
    seconds = json.loads(output.splitlines()[-1])["seconds"]
    print(f"a module that equals no built-in rule: {seconds / 8 * 1000:.0f} ms a trial")


def main():
    tenfold("steps", trials(2, "steps=10000"), trials(2, "steps=100000"))
    tenfold("trials", trials(1000, "steps=64"), trials(10000, "steps=64"))
    tenfold("checkpoints", checkpoints(1), checkpoints(10))
    for settings in (
        *(f"padding={name} seed_offset=0,-12" for name in ("zeros", "circular", "reflect", "replicate")),
        "severity=0.2",
        "severity=0.2 canvas=1024",
        "fire_rate=1",
        "step_noise=0.01",
        "step_noise=0.01 canvas=1024",
        "noise=0.08 canvas=1024",
    ):
        count = 2 if "1024" in settings else 32
        seconds, megabytes = trials(count, settings)
        print(f"{settings:38}{seconds / count * 1000:8.1f} ms a trial {megabytes:5.0f} MB")
    other_commands()
    print(f"--help: {min(measured(COMMAND, '--help')[0] for _ in range(5)):.2f} s")
    one_trial = (COMMAND, "run", "snail-regenerate", "--trials", 1)
    print(f"run, one trial: {measured(*one_trial)[0]:.1f} s")
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        print(f"the same on first use, compiling: {measured(*one_trial)[0]:.1f} s")


if __name__ == "__main__":
    main()

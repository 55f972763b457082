"""What drawing a report adds to the run that made it, in CPU time.

python benchmarks/drawing.py [PROFILE]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND = Path(sys.executable).with_name("nca-props")


def cpu_seconds(*arguments: str) -> float:
    before = os.times()
    subprocess.run([COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main(profile: str = "default") -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = cpu_seconds("check", "snail-regenerate", "--profile", profile, "--report-dir", folder, "-n", "0")
        # A fresh process pays for every import, so this is more than a run spends.
        drawing = cpu_seconds("draw", f"{folder}/snail-regenerate")
        size = Path(folder, "snail-regenerate/index.html").stat().st_size
    print(f"{profile}: run {run:.1f} s, drawing {drawing:.2f} s ({drawing / run:.1%}), page {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])

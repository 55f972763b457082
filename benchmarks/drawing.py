"""What drawing a stored report costs in CPU time, in a fresh process that pays for every import.

python benchmarks/drawing.py REPORT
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


def main(report: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = cpu_seconds("draw", report, "--out", folder)
        size = Path(folder, "index.html").stat().st_size
        figures = cpu_seconds("draw", report, "--out", folder, "--figures")
    print(f"{page:.1f} s, or {figures:.1f} s with --figures; the page has {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])

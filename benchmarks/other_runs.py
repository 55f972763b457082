"""`nca-props check` on two workers, for a model that is not the textbook rule, two textures and a classifier.

NCA_PROPS_ZOO=folder python benchmarks/other_runs.py [NAME ...]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from whole_run import COMMAND, measured

from nca_props.model.subject import BUNDLED

TEXTURE = 'task = "texture"\nrgb_scale = 0.5'
RUNS = {
    "Gated": ("modules", "Gated", 'target = "snail.png"'),
    "texture-bubbly": ("families", "Texture", TEXTURE),
    "texture-interlaced": ("families", "Texture", TEXTURE),
    "digits": ("families", "Digits", 'task = "labels"\ndata = "digits.npz"'),
}


def main(zoo, names, folder):
    shutil.copy(BUNDLED / "snail.png", folder)
    shutil.copy(zoo / "families/digits.npz", folder)
    for name in names:
        family, kind, card = RUNS[name]
        checkpoint = shutil.copy(zoo / family / f"{name}.safetensors", folder)
        (folder / f"{name}.toml").write_text(card)
        model = (checkpoint, "--module", f"{zoo / family / 'models.py'}:{kind}")
        for profile in ("quick", "default"):
            options = ("--profile", profile, "--report-dir", folder / profile, "-n", 2)
            seconds, megabytes, output = measured(COMMAND, "check", *model, *options)
            verdict = next(line for line in reversed(output.splitlines()) if "claims tested" in line)
            print(f"{profile}: {seconds:.0f} s, at most {megabytes:.0f} MB a process. {verdict}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(os.environ["NCA_PROPS_ZOO"]), sys.argv[1:] or RUNS, Path(scratch))

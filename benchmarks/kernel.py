"""Users' modules through the product, beside their own loops: 256 steps on one core, with our scoring included.

NCA_PROPS_ZOO=folder python benchmarks/kernel.py [NAME ...]
"""

import os
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

import architectures
import torch
from engine import STEPS, show, timed
from peers import loop_of, seeds
from safetensors.torch import load_file

import nca_props
from nca_props.records.condition import Case

ZOO = Path(os.environ["NCA_PROPS_ZOO"])
sys.path.insert(0, str(ZOO.parent))
sys.dont_write_bytecode = True
SNAIL = Path(nca_props.__file__).parent / "bundled/snail.png"
SIDES = {
    "Gated": (64, 96),
    "Normed": (64, 96),
    "Texture": (128,),
    "Attentive": (64,),
    "Recurrent": (64,),
    "Steered": (64,),
}


def module_named(name):
    if hasattr(architectures, name):
        return getattr(architectures, name)()
    folder, weights = (ZOO / "families", "texture-bubbly") if name == "Texture" else (ZOO / "modules", name)
    module = getattr(import_module(f"{ZOO.name}.{folder.name}.models"), name)(*((16, 128) if name == "Gated" else ()))
    module.load_state_dict(load_file(folder / f"{weights}.safetensors"))
    return module


def compare(name, side):
    module, rngs = module_named(name), count()
    if name == "Texture":
        nca = nca_props.load(module, card={"task": "texture", "rgb_scale": 0.5, "canvas": side, "steps": STEPS})
        start = torch.zeros(1, 12, side, side)
    else:
        nca, start = nca_props.load(module, SNAIL, card={"canvas": side, "steps": STEPS}), seeds(1, side, "cpu")
    step = (lambda state: module(state, steps=1)) if name == "Gated" else module
    start = start.movedim(1, -1).contiguous() if name == "Normed" else start
    eager, compiled = loop_of(step, False), loop_of(step, True)
    runs = {
        "nca-props": lambda: nca.runner.evaluate([Case(nca.condition(), next(rngs))]),
        "eager loop": lambda: eager(start, STEPS),
        "torch.compile": lambda: compiled(start, STEPS),
    }
    show(f"{name}, {side}x{side}, on {nca.runner.engine.name}", timed(runs, rounds=3))


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for name in sys.argv[1:] or SIDES:
        for side in SIDES[name]:
            compare(name, side)

"""Which tile of the Triton kernel fits each card, by compiling for it. It needs no card.

python benchmarks/gpu_shapes.py [all]
"""

import sys
from itertools import product

import triton
from triton.backends.compiler import GPUTarget

from nca_props.engine.gpu import kernel
from nca_props.engine.gpu.engine import LAUNCH, TILES, precision

CARDS = {
    "sm_75": (GPUTarget("cuda", 75, 32), 64),
    "sm_86": (GPUTarget("cuda", 86, 32), 99),
    "sm_90": (GPUTarget("cuda", 90, 32), 227),
}
"""Each with its KiB of shared memory for one program."""
SHAPES = [(16, 128, 3), (16, 256, 4), (32, 128, 3), (32, 256, 4)]
KINDS = {
    "*i64": "plans costs",
    "*i32": "tables places",
    "*i8": "used hot warm before wound",
    "fp32": "slope threshold low high",
}


def shared_kib(shape, tile, target):
    constants = dict(zip(("DEPTH", "HIDDEN", "FILTERS"), shape, strict=True))
    major = target.arch // 10 if target.backend == "cuda" else None
    constants |= {"CLAMPED": True, "PRECISION": precision(major), "TILE": tile, "BLOCK": LAUNCH["BLOCK"]}
    types = {name: kind for kind, names in KINDS.items() for name in names.split()} | dict.fromkeys(
        constants, "constexpr"
    )
    source = triton.compiler.ASTSource(
        kernel.advance, {name: types.get(name, "*fp32") for name in kernel.advance.arg_names}, constants
    )
    return (
        triton.compile(source, target, {key: LAUNCH[key] for key in ("num_warps", "num_stages")}).metadata.shared / 1024
    )


def fitting(shape, card):
    """The tile that a run would settle on, and its shared memory. None means torch."""
    target, limit = CARDS[card]
    return next(((tile, used) for tile in TILES if (used := shared_kib(shape, tile, target)) <= limit), None)


if __name__ == "__main__":
    for shape in product((16, 32), (16, 32, 64, 128, 256), (1, 2, 3, 4)) if sys.argv[1:] else SHAPES:
        for card in CARDS:
            found = fitting(shape, card)
            print(
                "{} channels, {} units, {} filters".format(*shape),
                card,
                "tile {}, {:.0f} KiB".format(*found) if found else "torch",
                flush=True,
            )

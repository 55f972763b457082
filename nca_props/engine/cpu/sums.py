"""The sums that a Probe asks for after each step."""

from typing import NamedTuple

from nca_props.engine.cpu.boards import ONE, Board, Span, bit, lowest
from nca_props.engine.cpu.simd import fma, inner, load_rgba, splat_rgba, total
from nca_props.engine.cpu.tiles import Grid, address
from nca_props.model.arrays import Floats


class Watch(NamedTuple):
    goal: Floats
    wound: Board
    sums: Floats
    """[steps, 3], or empty if there is no probe."""


@inner
def score(grid: Grid, used: Board, watch: Watch, span: Span, index: int) -> None:
    for y in range(span[0], span[1]):
        for word in range(used.shape[1]):
            bits, wounded = used[y, word], watch.wound[y, word]
            if not bits:
                continue
            excess = markings = wound_excess = splat_rgba(0.0)
            while bits:
                x = lowest(word, bits)
                bits &= bits - ONE
                rgba, at = load_rgba(grid.cells, address(grid, y, x)), (y * grid.width + x) * 8
                beyond = fma(splat_rgba(-2.0), load_rgba(watch.goal, at), rgba)
                excess = fma(rgba, beyond, excess)
                markings = fma(rgba, load_rgba(watch.goal, at + 4), markings)
                if wounded & bit(x):
                    wound_excess = fma(rgba, beyond, wound_excess)
            watch.sums[index, 0] += total(excess)
            watch.sums[index, 1] += total(markings)
            watch.sums[index, 2] += total(wound_excess)

"""Values of one axis.

Numbers are drawn as a count of steps from the training value, on a grid of round levels. Floats would shrink toward
0 or 1, not toward the edge.
"""

from collections.abc import Sequence

from hypothesis import strategies as st

from nca_props.records.axis import Axis, ladder
from nca_props.records.domain import Coordinates, Number, Value
from nca_props.records.errors import InputError
from nca_props.runner.card import CANVAS, FIRE_RATE, OFFSET, PADDING, SIGMA, STEPS
from nca_props.search.explore import steps_out


def rngs() -> st.SearchStrategy[int]:
    """Shrinks toward 0."""
    return st.integers(0, 2**32 - 1)


def fire_rates(low: float = 0.05, high: float = 1.0, *, origin: float = 0.5) -> st.SearchStrategy[float]:
    """Shrinks toward `origin`, staying on the side where it failed."""
    return _between("fire_rate", FIRE_RATE, low, high, origin)


def noise_levels(low: float = 0.0, high: float = 0.3) -> st.SearchStrategy[float]:
    """Shrinks toward `low`."""
    return _between("noise", SIGMA, low, high, 0.0)


def rollout_lengths(low: int = 16, high: int = 2000, *, origin: int = 128) -> st.SearchStrategy[int]:
    """On a log scale. Shrinks toward `origin`."""
    return _between("steps", STEPS, low, high, origin)


def canvas_sizes(
    low: int = 48, high: int = 256, *, origin: int | tuple[int, int] = 64
) -> st.SearchStrategy[tuple[int, int]]:
    """(height, width). Each shrinks toward `origin`."""
    return _between("canvas", CANVAS, low, high, origin)


def seed_positions(reach: int = 12) -> st.SearchStrategy[tuple[int, int]]:
    """(dy, dx) from the centre, at most `reach` on each axis. Shrinks toward the centre."""
    return _between("seed_offset", OFFSET, -reach, reach, (0, 0))


def paddings(*, origin: str = "zeros") -> st.SearchStrategy[str]:
    """Shrinks toward `origin`."""
    axis = Axis("padding", "padding", PADDING, origin)
    return values(axis, PADDING.options, axis.parse(origin))


def values(axis: Axis, given: object, origin: Value) -> st.SearchStrategy[Value]:
    """From one value, a range of an ordered axis, or several values of another."""
    extent = axis.extent(given)
    if not extent:
        raise InputError(f"{axis.key} = {given} leaves nothing to test.")
    if isinstance(axis.domain, Number):
        return _outward(axis.domain, extent[0], extent[1], origin)
    if isinstance(axis.domain, Coordinates):
        each = axis.domain.each
        return st.tuples(
            *(_outward(each, *ends) for ends in zip(*extent, origin or (0,) * len(extent[0]), strict=True))
        )
    return st.sampled_from(sorted(extent, key=lambda value: value != origin))


def _between(
    key: str, domain: Number | Coordinates, low: Value, high: Value, origin: Value
) -> st.SearchStrategy[Value]:
    axis = Axis(key, key, domain, origin)
    return values(axis, (low, high), axis.parse(origin))


def _outward(domain: Number, low: float, high: float, origin: float | None) -> st.SearchStrategy[float]:
    start = min(max(origin or 0, low), high)
    sides = [ladder(start, end, integer=domain.integer, log=domain.log) for end in (high, low) if end != start]
    return st.one_of(*map(_along, sides)) if sides else st.just(start)


def _along(levels: Sequence[float]) -> st.SearchStrategy[float]:
    return steps_out(len(levels) - 1).map(levels.__getitem__)

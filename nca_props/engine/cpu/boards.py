"""Sets of cells as bit boards: uint64 [H, words], where bit x % 64 of word x // 64 is column x."""

from typing import Any, TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numpy.typing import NDArray

from nca_props.engine.cpu.simd import inner
from nca_props.model.arrays import Ints, Mask

Board: TypeAlias = NDArray[np.uint64]

Box: TypeAlias = tuple[int, int, int, int]
"""Half-open: (top, bottom, left, right)."""
Span: TypeAlias = tuple[int, int, int]
"""The half-open range of rows in use, and the canvas's width."""

NONE, ONE, LAST, ALL = np.uint64(0), np.uint64(1), np.uint64(63), ~np.uint64(0)
ZERO: Any = np.int64(0)
"""numba would compile a function once more for a plain 0."""


def board_of(mask: Mask) -> Board:
    height, width = mask.shape
    octets = np.zeros((height, -(-width // 64) * 8), np.uint8)
    octets[:, : -(-width // 8)] = np.packbits(mask, axis=1, bitorder="little")
    return octets.view("<u8")


@inner
def bit(x: int) -> Any:
    return ONE << np.uint64(x & 63)


@inner
def mark(board: Board, y: int, x: int, value: bool) -> None:
    if (board[y, np.uint64(x >> 6)] & bit(x) != NONE) != value:
        board[y, np.uint64(x >> 6)] ^= bit(x)


@inner
def lowest(word: int, bits: Any) -> int:
    """The column of the lowest set bit."""
    return word * 64 + np.int64(trailing_zeros(bits))  # type: ignore[return-value]


@inner
def combine(result: Board, a: Board, b: Board, flip: Any, span: Span) -> None:
    """The cells of `a` that are in `b`, with `flip` NONE, or that are not, with ALL."""
    for y in range(np.uint64(span[0]), np.uint64(span[1])):
        for word in range(result.shape[1]):
            result[y, word] = a[y, word] & (b[y, word] ^ flip)


@inner
def listed(board: Board, span: Span, places: Ints, count: int) -> int:
    """Add the cells to the list, after its first `count`. Returns its new length."""
    for y in range(span[0], span[1]):
        for word in range(board.shape[1]):
            bits = board[y, word]
            while bits:
                places[np.uint64(count), 0], places[np.uint64(count), 1] = y, lowest(word, bits)
                bits &= bits - ONE
                count += 1
    return count


@inner
def dilate(source: Board, result: Board, spare: Board, radius: int, wraps: bool, span: Span) -> None:
    """The cells within `radius` of the source's. Rows outside the span count as empty."""
    combine(result, source, source, NONE, span)
    for _ in range(radius):
        combine(spare, result, result, NONE, span)
        _dilate_once(spare, result, wraps, span)


@inner
def _dilate_once(source: Board, result: Board, wraps: bool, span: Span) -> None:
    (height, words), (top, bottom, width) = source.shape, span
    edge = np.uint64((width - 1) & 63)
    for y in range(top, bottom):
        up = y - 1 if y > top else height - 1 if wraps and bottom - top == height else y
        down = y + 1 if y + 1 < bottom else 0 if wraps and bottom - top == height else y
        first = here = source[up, 0] | source[y, 0] | source[down, 0]
        before = NONE
        for word in range(words - 1):
            after = source[up, word + 1] | source[y, word + 1] | source[down, word + 1]
            result[y, word] = here | here << ONE | here >> ONE | before >> LAST | after << LAST
            before, here = here, after
        spread = here | here << ONE | here >> ONE | before >> LAST
        result[y, words - 1] = spread & (ALL >> (LAST - edge))
        if wraps:
            result[y, words - 1] |= (first & ONE) << edge
            result[y, 0] |= here >> edge


@inner
def bounds(board: Board, top: int, bottom: int) -> Box:
    """The box around the set bits. All zero if there are none."""
    first, last, left, right = bottom, 0, board.shape[1] * 64, 0
    for y in range(top, bottom):
        for word in range(board.shape[1]):
            bits = board[y, word]
            if bits:
                first, last = min(first, y), y + 1
                left = min(left, lowest(word, bits))
                right = max(right, word * 64 + 64 - int(np.int64(leading_zeros(bits))))
    return (first, last, left, right) if last else (0, 0, 0, 0)

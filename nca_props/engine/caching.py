"""Compiled functions that later processes load from disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit


def cached(*sources: Path) -> Callable[[Callable[..., Any]], Any]:
    """Like `njit(cache=True, nogil=True)`. `sources` are the other files whose compiled code the function calls."""

    def decorate(function: Callable[..., Any]) -> Any:
        # numba notices edits to the function's own file only, but it names its cache after the function.
        function.__qualname__ += hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources)))).hexdigest()[:8]
        try:
            return njit(cache=True, nogil=True, no_cfunc_wrapper=True)(function)
        except RuntimeError:
            # Neither the installation nor the home folder can be written to, so each process compiles for itself.
            return njit(nogil=True, no_cfunc_wrapper=True)(function)

    return decorate

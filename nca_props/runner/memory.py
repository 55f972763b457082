"""States before any shock, kept so that a later trial can carry on from them."""

from collections import OrderedDict
from collections.abc import Hashable

from nca_props.runner.progress import Progress

OVERHEAD = 4096


class Memory:
    """Holds at most `capacity` bytes, and forgets the least recently used first."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._kept: OrderedDict[Hashable, dict[int, Progress]] = OrderedDict()

    def latest(self, key: Hashable, steps: int) -> Progress | None:
        """The longest rollout of at most this many steps."""
        lengths = self._kept.get(key, {})
        usable = [length for length in lengths if length <= steps]
        return lengths[max(usable)] if usable else None

    def keep(self, key: Hashable, progress: Progress) -> None:
        lengths = self._kept.setdefault(key, {})
        self._kept.move_to_end(key)
        if progress.steps not in lengths:
            lengths[progress.steps] = progress
            self._room -= _size(progress)
        while self._room < 0:
            self._room += sum(map(_size, self._kept.popitem(last=False)[1].values()))


def _size(progress: Progress) -> int:
    return progress.state.nbytes + OVERHEAD


GROWN = Memory(48 << 20)
"""Enough for one bracket. There is one for the process, however many checkpoints it tests."""

"""A sign of life while tests run long. It lives in the controller, so it works under xdist too."""

import os
import threading
import time
from collections.abc import Generator
from typing import Any

import pytest

PATIENCE = 20.0
"""Seconds of silence before saying what is running."""
STDOUT = 1


class Progress:
    def __init__(self) -> None:
        self._running: dict[str, float] = {}
        self._done = 0
        self._last_news = time.monotonic()
        self._over = threading.Event()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        # A copy made now still reaches the terminal while pytest captures a test's output.
        watcher = threading.Thread(target=self._watch, args=(session, os.dup(STDOUT)), daemon=True)
        watcher.start()
        try:
            return (yield)
        finally:
            self._over.set()
            watcher.join()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._running[nodeid.rpartition("::")[2]] = time.monotonic()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._running.pop(nodeid.rpartition("::")[2], None)
        self._done += 1
        self._last_news = time.monotonic()

    def _watch(self, session: pytest.Session, descriptor: int) -> None:
        with open(descriptor, "w", errors="replace") as terminal:
            while not self._over.wait(PATIENCE / 4):
                now = time.monotonic()
                if now - self._last_news >= PATIENCE:
                    self._last_news = now
                    tests = [f"  {now - since:.0f} s in {name}" for name, since in list(self._running.items())]
                    print(
                        f"\n{self._done} of {session.testscollected} done", *tests, sep="\n", file=terminal, flush=True
                    )

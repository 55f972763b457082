"""A sign of life while tests run long. It lives in the controller, so it works under xdist too."""

import threading
import time
from collections.abc import Generator
from typing import Any

import pytest

PATIENCE = 20.0
"""Seconds of silence before saying what is running."""


class Progress:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._running: dict[str, float] = {}
        self._done = 0
        self._last_news = time.monotonic()
        self._over = threading.Event()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        threading.Thread(target=self._watch, args=(session,), daemon=True).start()
        try:
            return (yield)
        finally:
            self._over.set()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._running[nodeid] = time.monotonic()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._running.pop(nodeid, None)
        self._done += 1
        self._last_news = time.monotonic()

    def _watch(self, session: pytest.Session) -> None:
        reporter: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        while reporter and not self._over.wait(PATIENCE / 4):
            now = time.monotonic()
            if now - self._last_news >= PATIENCE:
                self._last_news = now
                for test, since in list(self._running.items()):
                    name = test.rpartition("::")[2]
                    reporter.write_line(f"{self._done} of {session.testscollected} done; {now - since:.0f} s in {name}")

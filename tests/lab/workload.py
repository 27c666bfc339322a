"""Rows in bulk, and work that goes on beside a test."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from .support import until


def numbers(count: int) -> str:
    """A derived table for any MySQL version, whose column `n` runs from 1 to count."""
    digits = "(" + " UNION ALL ".join(f"SELECT {digit} d" for digit in range(10)) + ")"
    places = range(len(str(count - 1)))
    total = " + ".join(f"p{place}.d * {10**place}" for place in places)
    joined = ", ".join(f"{digits} p{place}" for place in places)
    return f"(SELECT {total} + 1 n FROM {joined} WHERE {total} < {count}) numbers"


class Repeat:
    """Calls step() on a thread, again and again, inside a `with`. Its failure is the test's."""

    def __init__(self, step: Callable[[], object], pause_seconds: float = 0.005) -> None:
        self.count = 0
        self._step, self._pause_seconds = step, pause_seconds
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(max_workers=1)

    def _loop(self) -> None:
        while not self._done.wait(self._pause_seconds):
            self._step()
            self.count += 1

    def check(self) -> None:
        """Raise what the step raised, if it did."""
        if self._future.done():
            self._future.result()

    def wait_for_steps(self, more: int) -> None:
        goal = self.count + more

        def short() -> object:
            self.check()
            return self.count < goal and f"{self.count} of {goal} steps"

        until(short)

    def __enter__(self) -> Repeat:
        self._future = self._pool.submit(self._loop)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._pool.shutdown()
        self.check()

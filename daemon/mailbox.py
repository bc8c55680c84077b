"""How other threads, and signals, reach the loop. The daemon's state is touched by the loop's thread alone."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress


class Mailbox:
    def __init__(self) -> None:
        self._calls: deque[Callable[[], object]] = deque()
        self._readable, self.wakeup_fd = os.pipe()
        os.set_blocking(self._readable, False)
        os.set_blocking(self.wakeup_fd, False)

    def fileno(self) -> int:
        return self._readable

    def post(self, call: Callable[[], object]) -> None:
        """Safe in any thread, and in a signal handler."""
        self._calls.append(call)
        with suppress(BlockingIOError):
            os.write(self.wakeup_fd, b"\0")

    def deliver(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._readable, 65536)
        for _ in range(len(self._calls)):
            self._calls.popleft()()

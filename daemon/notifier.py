"""systemd's notification protocol. Without systemd it does nothing."""

import math
import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        # Taken out of the environment, so that no child can speak for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watchdog_us = int(os.environ.get("WATCHDOG_USEC") or 0)
        self.feed_every_s = watchdog_us / 4e6 if address and watchdog_us else math.inf
        self._fed = time.monotonic()

    def send(self, line: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.settimeout(0.1)
                sender.sendto(" ".join(line.splitlines())[:1000].encode(errors="replace"), self._address)

    def feed_watchdog(self) -> None:
        """Call on each turn of the loop, and at least every `feed_every_s`."""
        if time.monotonic() >= self._fed + self.feed_every_s:
            self._fed = time.monotonic()
            self.send("WATCHDOG=1")

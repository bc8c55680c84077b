"""The recent events, which a subscriber asks for by subscribing to a topic of its own under `replay/`."""

import time
from collections import deque

import msgspec

from .messages import Event

BACKLOG_PREFIX = b"replay/"
MAX_EVENTS = 1000


class Backlog(msgspec.Struct, frozen=True, kw_only=True):
    run: str
    events: list[Event]  # oldest first, up to the run's latest
    ages_s: list[float]  # since each was published, by a clock that never jumps


class RecentEvents:
    def __init__(self, run: str) -> None:
        self._run = run
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._published: deque[float] = deque(maxlen=MAX_EVENTS)

    def add(self, event: Event) -> None:
        self.events.append(event)
        self._published.append(time.monotonic())

    def backlog(self) -> Backlog:
        now = time.monotonic()
        return Backlog(run=self._run, events=list(self.events), ages_s=[now - then for then in self._published])

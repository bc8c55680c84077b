"""The recent events, which a subscriber asks for by subscribing to a topic of its own under `replay/`."""

import time
from collections import deque

import msgspec

from ..messages import Event

BACKLOG_PREFIX = b"replay/"
MAX_EVENTS = 1000


class EarlierRun(msgspec.Struct, frozen=True, kw_only=True):
    run: str
    began: float  # Unix time
    last_seq: int
    stopped: bool  # if not, it was killed, and messages after `last_seq` may be missing
    events: list[Event]  # its latest, oldest first


class Backlog(msgspec.Struct, frozen=True, kw_only=True):
    run: str
    events: list[Event]  # oldest first, up to the run's latest
    ages_s: list[float]  # since each was published, by a clock that never jumps
    earlier: tuple[EarlierRun, ...] = ()  # from the history, oldest first


class RecentEvents:
    def __init__(self, run: str) -> None:
        self._run = run
        self.earlier: tuple[EarlierRun, ...] = ()
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._published: deque[float] = deque(maxlen=MAX_EVENTS)

    def add(self, event: Event) -> None:
        self.events.append(event)
        self._published.append(time.monotonic())

    def backlog(self) -> Backlog:
        now = time.monotonic()
        ages_s = [now - then for then in self._published]
        return Backlog(run=self._run, events=list(self.events), ages_s=ages_s, earlier=self.earlier)

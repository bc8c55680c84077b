"""What travels over the control socket: one request, then one reply, as MessagePack."""

from typing import Generic, TypeVar

import msgspec

from .messages import SILENCE_DBFS, Event, Status

T = TypeVar("T")


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    command: str
    start_s: float = 0.0
    end_s: float = 0.0


class Reply(msgspec.Struct, Generic[T], frozen=True, kw_only=True):
    result: T | None = None
    error: str | None = None
    exit_code: int = 0


class Health(msgspec.Struct, frozen=True, kw_only=True):
    status: Status  # as published: state, scene, level, drops, problems, classes
    pid: int
    input: str
    endpoints: tuple[str, ...]
    uptime_s: float
    load: float  # the listening process's recent share of one core
    faults: tuple[str, ...]  # of the channels and levels; the daemon hears in spite of them
    event_counts: dict[str, int]  # starts since the daemon's own
    last_events: tuple[Event, ...]  # the last few starts, oldest first

    @property
    def can_hear(self) -> bool:
        """A daemon whose every class has failed is deaf too."""
        status, classes = self.status, self.status.classes
        return status.state == "listening" and bool(classes.events or classes.scenes or not status.problems)


class Live(msgspec.Struct, frozen=True, kw_only=True):
    run: str
    state: str
    position_s: float = 0.0  # now, on the time line of `offset_s`
    oldest_s: float = 0.0  # the history holds the audio from here to `position_s`
    level_dbfs: float = SILENCE_DBFS
    confidences: dict[str, float] = {}  # each class's peak since the moment asked for
    thresholds: dict[str, float] = {}  # of events
    scene: str | None = None
    scene_confidence: float = 0.0

"""The audio of detections: cutting it from an input's recent audio, and holding each class's latest in memory."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..kernels.timing import RATE
from ..messages import Event
from .recent_audio import RecentAudio

_BEFORE_S, _AFTER_S, _LONGEST_S = 1.5, 1.0, 11.5  # the last counts from the event's start
_WAIT_S = 1.5  # after a clip's end, for a next start to be decided
RECENT_S = 20  # of recent audio, so that the longest clip is whole when it is cut
MAX_FOR_A_CLASS = 20
MAX_BYTES = 8_000_000  # about 70 clips of short sounds


@dataclass(frozen=True, slots=True)
class Clip:
    events: tuple[Event, ...]  # its start, and its end if that came in time
    samples: np.ndarray  # 16-bit


@dataclass(slots=True)
class _Pending:
    events: tuple[Event, ...]
    stop_s: float


class ClipCutter:
    """For one input. A clip stops at its class's next start, which may deserve another mark."""

    def __init__(self, audio: RecentAudio) -> None:
        self._audio = audio
        self.pending: dict[str, _Pending] = {}  # by the event's id

    def note(self, event: Event) -> None:
        if event.state == "start":
            for earlier in self.pending.values():
                if earlier.events[0].name == event.name:
                    earlier.stop_s = min(earlier.stop_s, event.offset_s)
            self.pending[event.id] = _Pending((event,), event.offset_s + _LONGEST_S)
        elif pending := self.pending.get(event.id):
            pending.events += (event,)
            pending.stop_s = min(pending.stop_s, event.offset_s + _AFTER_S)

    def so_far(self, event_id: str) -> Clip:
        pending = self.pending[event_id]
        stop = min(max(round(pending.stop_s * RATE), self._audio.oldest), self._audio.position)
        start = max(round((pending.events[0].offset_s - _BEFORE_S) * RATE), self._audio.oldest)
        return Clip(pending.events, self._audio.between(start, stop))

    def take(self, unfinished_too: bool = False) -> list[Clip]:
        now_s = self._audio.position / RATE
        clips = [
            self.so_far(id_) for id_, one in self.pending.items() if unfinished_too or one.stop_s + _WAIT_S <= now_s
        ]
        for clip in clips:
            del self.pending[clip.events[0].id]
        return clips


class HeldClips:
    """When room runs out, the class with the most clips loses its oldest, so barks never push out the doorbell."""

    def __init__(self) -> None:
        self.by_id: dict[str, Clip] = {}
        self._ids: dict[str, deque[str]] = {}  # by class, oldest first

    def add(self, clip: Clip) -> None:
        start = clip.events[0]
        self.by_id[start.id] = clip
        self._ids.setdefault(start.name, deque()).append(start.id)
        while True:
            most = max(filter(None, self._ids.values()), key=lambda ids: (len(ids), -self.by_id[ids[0]].events[0].seq))
            if len(most) <= MAX_FOR_A_CLASS and sum(one.samples.nbytes for one in self.by_id.values()) <= MAX_BYTES:
                return
            del self.by_id[most.popleft()]

    def add_end(self, end: Event) -> None:
        """Of an event that outlasted its clip."""
        if clip := self.by_id.get(end.id):
            self.by_id[end.id] = Clip((*clip.events, end), clip.samples)

    def drop(self, chosen: Callable[[Event], bool] = lambda start: True) -> None:
        self.by_id = {id_: clip for id_, clip in self.by_id.items() if not chosen(clip.events[0])}
        self._ids = {name: deque(id_ for id_ in ids if id_ in self.by_id) for name, ids in self._ids.items()}

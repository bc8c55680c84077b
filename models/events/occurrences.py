"""Turning one class's confidence, hop by hop, into exactly one start and one end for each occurrence."""

from dataclasses import dataclass

import numpy as np

from ...kernels.contrast import FLOOR_HOPS
from ...kernels.timing import HOP, RATE
from ..decisions import EndReason, EventEnd, EventStart
from .detector import ClassSettings
from .finding import LONGEST_PAUSE_S

LOOK_BACK = 4  # hops before the one that fires in which the sound may have begun
_FADED = 1 / 30  # of its first power: a tail this faint is no longer the sound
_KEEP = 0.15  # of the threshold: an open event needs far less than a new one
_SHORTEST_HOLD_S = 1.2
_LONGEST_HOPS = 600 * RATE // HOP  # a machine that never stops must not block its class for ever


@dataclass(slots=True)
class _Occurrence:
    first: int  # hops
    last: int
    power: float
    room: float
    confidence: float
    muted: bool  # it began during a cooldown


class Occurrences:
    def __init__(self, name: str, watch: ClassSettings) -> None:
        self.name, self.threshold = name, watch.threshold
        hold_s = np.clip(watch.detector.pause_s + 0.6, _SHORTEST_HOLD_S, LONGEST_PAUSE_S + 0.6)
        self._hold = int(np.ceil(hold_s * RATE / HOP))
        self._cooldown = watch.cooldown_s * RATE / HOP
        self._open: _Occurrence | None = None
        self._previous = -1  # the last hop of the previous occurrence
        self._cool_from = 0.0
        self._trough: float | None = None  # the lowest power since an end, while that sound is still being recognised

    @property
    def is_busy(self) -> bool:
        """If not, a hop under the threshold changes nothing and need not be shown to it."""
        return self._open is not None or self._trough is not None

    def step(self, hop: int, confidence: float, levels: np.ndarray, room: float) -> EventStart | EventEnd | None:
        """`levels` is the power in the class's bands of LOOK_BACK hops and then this one; `room` is its floor."""
        if self._open:
            return self._follow(self._open, hop, confidence, float(levels[-1]), room)
        if self._trough is not None:
            self._trough = min(self._trough, float(levels[-1]))
            if confidence >= self.threshold and levels[-1] < 3 * self._trough:
                return None  # the old sound's tail, not a new one
            self._trough = None
        return self._begin(hop, confidence, levels, room) if confidence >= self.threshold else None

    def _begin(self, hop: int, confidence: float, levels: np.ndarray, room: float) -> EventStart | None:
        added = levels[max(0, self._previous + 1 - hop + LOOK_BACK) :] - room
        power = max(float(added.max()), 0.0)
        loud = np.flatnonzero(added >= min(added.max(), max(power / 8, room)))
        first, last = (hop + 1 - len(added) + int(k) for k in (loud[0], loud[-1]))
        self._open = _Occurrence(first, last, power, room, confidence, muted=first < self._cool_from)
        if self._open.muted:
            return None
        return EventStart(name=self.name, confidence=confidence, at_sample=first * HOP, decided_sample=(hop + 1) * HOP)

    def _follow(self, event: _Occurrence, hop: int, confidence: float, level: float, room: float) -> EventEnd | None:
        event.confidence = max(event.confidence, confidence)
        added = level - event.room
        if hop - event.first <= 3:
            event.power = max(event.power, added)
        recognised = confidence >= _KEEP * self.threshold and added >= max(event.power * _FADED, event.room / 2)
        # A long, steady sound has become the floor, and the encoder no longer hears it.
        lasting = hop - event.first >= FLOOR_HOPS - 2 and min(added, room - event.room) >= max(
            event.power / 8, event.room
        )
        if (recognised or lasting) and hop - event.first < _LONGEST_HOPS:
            event.last = hop
        if hop - event.last < self._hold:
            return None
        self._trough = level
        return self.close(hop + 1, "ended")

    def close(self, hops_heard: int, reason: EndReason) -> EventEnd | None:
        event, self._open = self._open, None
        if event is None:
            return None
        self._previous = event.last
        if event.muted:
            return None
        self._cool_from = event.last + 1 + self._cooldown
        return EventEnd(
            name=self.name,
            confidence=event.confidence,
            at_sample=(event.last + 1) * HOP,
            decided_sample=hops_heard * HOP,
            duration_samples=(event.last + 1 - event.first) * HOP,
            reason=reason,
        )

    def carry_on_from(self, old: "Occurrences", level: float) -> None:
        """After a reload, a cooldown keeps running, and the sound that the reload cut short does not start again."""
        self._previous = old._previous
        self._cool_from = min(old._cool_from, old._previous + 1 + self._cooldown)
        self._trough = level

"""Hysteresis: which scene is current, given the probabilities of each second's window. Times are in hops."""

import math
from collections.abc import Mapping

from ..decisions import UNKNOWN_SCENE

SHORTEST_HOPS = 16  # 3.8 s: no shorter segment is judged
MEMORY_HOPS = 56  # 13.4 s: the most of a segment that is judged
_HOLD_HOPS = 54  # 13 s: an interruption of 10 s is then over for long enough to tell
_MARGIN = 2.0  # the log odds by which another answer must beat a taught scene
_UNKNOWN_MARGIN = 0.2  # or to leave "unknown", and to enter it after a change point
_ACCEPT = math.log(0.55)  # a taught scene this probable takes over at once


class SceneTracker:
    """`current` is the scene's name, or None before the first decision, and `since` is when it began."""

    def __init__(self, now: int = 0) -> None:
        self.current: str | None = None
        self.since = now
        self._contested_since: int | None = None

    def update(self, log_probabilities: Mapping[str, float], segment_start: int, now: int) -> bool:
        """Whether the scene changes."""
        best = max(log_probabilities, key=log_probabilities.__getitem__)
        if self.current is None:
            return self._switch(best, segment_start)
        is_recent = now - segment_start < _HOLD_HOPS
        is_settled = not is_recent and self._contested_since is None
        margin = (
            _UNKNOWN_MARGIN if self.current == UNKNOWN_SCENE or (best == UNKNOWN_SCENE and not is_settled) else _MARGIN
        )
        if log_probabilities[best] - log_probabilities[self.current] <= margin:
            self._contested_since = None
            return False
        if self._contested_since is None:
            self._contested_since = segment_start if is_recent else now - SHORTEST_HOPS
        if is_recent and segment_start < self.since + SHORTEST_HOPS:  # more of the same segment corrects the decision
            return self._switch(best, segment_start)
        is_due = now - self._contested_since >= _HOLD_HOPS
        if log_probabilities[best] - log_probabilities[UNKNOWN_SCENE] <= _UNKNOWN_MARGIN:
            return is_due and self._switch(UNKNOWN_SCENE, self._contested_since)
        is_clear = self.current == UNKNOWN_SCENE or log_probabilities[best] > _ACCEPT
        return (is_clear or is_due) and self._switch(best, max(segment_start, self._contested_since))

    def update_silent(self, last_heard: int, now: int) -> bool:
        """Digital silence is an interruption like any other."""
        if self.current == UNKNOWN_SCENE:
            return False
        if self._contested_since is None:
            self._contested_since = last_heard
        return now - self._contested_since >= _HOLD_HOPS and self._switch(UNKNOWN_SCENE, self._contested_since)

    def _switch(self, name: str, start: int) -> bool:
        self.current, self.since, self._contested_since = name, max(start, self.since), None
        return True

"""Which windows of a stream are embedded: one after a change, more while in doubt, and otherwise one a minute."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .embeddings import WINDOW_HOPS, SceneEncoder
from .tracker import SHORTEST_HOPS

MOST_WINDOWS = 5
_FIRST_WAIT_HOPS = 16
_LONGEST_WAIT_HOPS = 256
# In a busy room every passing sound is a change. So this soon after a window, a segment must last longer to get one.
_BUSY_HOPS, _LASTING_HOPS = 40, 24
_DOUBT = 0.5  # the current scene is in doubt under this probability

Window = Callable[[], list[np.ndarray]]  # gives recent audio and its spectra, which are seldom needed


def most_typical(recent: np.ndarray, mean: np.ndarray) -> int:
    """The first hop of the window whose oddest hop is nearest to the segment's mean, so it holds no passing sound."""
    return int(sliding_window_view(np.square(recent - mean).sum(1), WINDOW_HOPS).max(1).argmin())


class SegmentEmbedding:
    """`mean` is that of the open segment's latest `n_windows` embeddings. Times count the hops that were heard."""

    def __init__(self, encoder: SceneEncoder) -> None:
        self._encoder = encoder
        self._embeddings: dict[int, np.ndarray] = {}  # by when they were made, in order
        self.mean = np.empty(0, np.float32)

    @property
    def n_windows(self) -> int:
        return len(self._embeddings)

    def must_wait(self, start: int, now: int) -> bool:
        """Whether a segment that has no window is too young to be judged."""
        latest = max(self._embeddings, default=-_BUSY_HOPS)
        return latest < _earliest(start) and now - latest < _BUSY_HOPS and now - start < _LASTING_HOPS

    def follow(self, window: Window, start: int, now: int) -> bool:
        """Whether the segment's `start` changes the mean. If no window is left, a recent one is embedded."""
        earliest = _earliest(start)
        if next(iter(self._embeddings), -1) >= earliest:
            return False
        kept = {end: embedding for end, embedding in self._embeddings.items() if end >= earliest}
        self._keep(kept or {now: self._encoder.embed(*window())})
        return True

    def refine(self, window: Window, now: int, confidence: float) -> bool:
        """Whether a window was due, and is now embedded. In doubt, the wait doubles with each one."""
        wait = _FIRST_WAIT_HOPS << (self.n_windows - 1) if confidence < _DOUBT else _LONGEST_WAIT_HOPS
        if now - next(reversed(self._embeddings)) < wait:
            return False
        self._keep(self._embeddings | {now: self._encoder.embed(*window())})
        return True

    def _keep(self, embeddings: dict[int, np.ndarray]) -> None:
        self._embeddings = dict(list(embeddings.items())[-MOST_WINDOWS:])
        self.mean = np.mean(list(self._embeddings.values()), 0)


def _earliest(start: int) -> int:
    """When a window may have been made to count for a segment. A change point may be late by a few hops."""
    return start + SHORTEST_HOPS - WINDOW_HOPS // 2

"""Which windows of a stream are embedded: one after a change, more while in doubt, and otherwise one a minute."""

from collections.abc import Callable

import numpy as np

from .embeddings import WINDOW_HOPS, SceneEncoder

MOST_WINDOWS = 5
_FIRST_WAIT_HOPS = 16
_LONGEST_WAIT_HOPS = 256
_DOUBT = 0.5  # the current scene is in doubt under this probability

Window = Callable[[], list[np.ndarray]]  # gives the newest audio and its spectra, which are seldom needed


class SegmentEmbedding:
    """`mean` is that of the open segment's latest `n_windows` embeddings. Times count the hops that were heard."""

    def __init__(self, encoder: SceneEncoder) -> None:
        self._encoder = encoder
        self._embeddings: dict[int, np.ndarray] = {}  # by the end of their windows, in order
        self.mean = np.empty(0, np.float32)

    @property
    def n_windows(self) -> int:
        return len(self._embeddings)

    def follow(self, window: Window, start: int, now: int) -> bool:
        """Whether the segment's `start` changes the mean. If no window is left, the newest is embedded."""
        earliest = start + WINDOW_HOPS // 2  # a change point may be late by a few hops
        if next(iter(self._embeddings), -1) >= earliest:
            return False
        kept = {end: embedding for end, embedding in self._embeddings.items() if end >= earliest}
        self._keep(kept or {now: self._encoder.embed(*window())})
        return True

    def refine(self, window: Window, now: int, confidence: float) -> bool:
        """Whether the newest window was due, and is now embedded. In doubt, the wait doubles with each one."""
        wait = _FIRST_WAIT_HOPS << (self.n_windows - 1) if confidence < _DOUBT else _LONGEST_WAIT_HOPS
        if now - next(reversed(self._embeddings)) < wait:
            return False
        self._keep(self._embeddings | {now: self._encoder.embed(*window())})
        return True

    def _keep(self, embeddings: dict[int, np.ndarray]) -> None:
        self._embeddings = dict(list(embeddings.items())[-MOST_WINDOWS:])
        self.mean = np.mean(list(self._embeddings.values()), 0)

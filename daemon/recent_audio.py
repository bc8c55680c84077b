"""The last few minutes of an input's audio. It lives in memory only."""

import numpy as np

from ..audio.wav import to_pcm16
from ..errors import EarmarkError
from ..kernels.timing import RATE

MIN_S = 10  # kept even with `history_s: 0`, so that `record` can work through the daemon


class RecentAudio:
    """A ring buffer of 16-bit samples. Positions are samples on the pipeline's time line."""

    def __init__(self) -> None:
        self.position = self._first = 0
        self._ring = np.zeros(MIN_S * RATE, "<i2")

    @property
    def oldest(self) -> int:
        return max(self._first, self.position - len(self._ring))

    def resize(self, seconds: float) -> None:
        size = round(max(seconds, MIN_S) * RATE)
        if size != len(self._ring):
            held = self.between(max(self.oldest, self.position - size), self.position)
            self._ring = np.zeros(size, "<i2")
            self.position = self._first = self.position - len(held)
            self._write(held)

    def clear(self) -> None:
        self._ring, self._first = np.zeros(len(self._ring), "<i2"), self.position

    def append(self, samples: np.ndarray) -> None:
        self._write(to_pcm16(samples))

    def skip(self, n_samples: int) -> None:
        """A gap, which reads as zeros."""
        self._write(np.broadcast_to(np.int16(0), n_samples))

    def between(self, start: int, stop: int) -> np.ndarray:
        """A copy. Neither end lies after `position`."""
        if min(start, stop) < self.oldest:
            held_s = len(self._ring) / RATE
            raise EarmarkError(f"That audio is gone: the daemon holds the last {held_s:g} s. Raise history_s for more.")
        return np.concatenate(self._spans(min(start, stop), stop))

    def _write(self, samples: np.ndarray) -> None:
        self.position += len(samples)
        samples = samples[-len(self._ring) :]
        head, tail = self._spans(self.position - len(samples), self.position)
        head[:], tail[:] = samples[: len(head)], samples[len(head) :]

    def _spans(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        head = self._ring[start % len(self._ring) :][: stop - start]
        return head, self._ring[: stop - start - len(head)]

"""The last few minutes of audio, and that of the last events. It lives in memory only."""

from collections import deque

import numpy as np

from ..audio.wav import to_pcm16
from ..errors import EarmarkError
from ..kernels.timing import RATE
from ..models.decisions import Decision, EventEnd, EventStart

MIN_S = 10  # kept even with `history_s: 0`, so that `record` can work through the daemon
MAX_CLIPS = 20
_BEFORE, _AFTER, _LONGEST = 2 * RATE, 3 * RATE // 2, 12 * RATE  # an event's clip


class History:
    """Positions are samples on the pipeline's time line."""

    def __init__(self, seconds: float) -> None:
        self.position = self._first = 0
        self._ring = np.zeros(MIN_S * RATE, "<i2")
        self._clips: deque[tuple[int, np.ndarray]] = deque(maxlen=MAX_CLIPS)
        self._awaited: dict[tuple[str, int], int] = {}  # where each clip will stop, by its event's name and start
        self.resize(seconds)

    @property
    def oldest(self) -> int:
        return max(self._first, self.position - len(self._ring))

    def resize(self, seconds: float) -> None:
        self._keeps_clips = seconds > 0
        if not self._keeps_clips:
            self._clips.clear()
            self._awaited.clear()
        size = round(max(seconds, MIN_S) * RATE)
        if size != len(self._ring):
            held = self._copy(max(self.oldest, self.position - size), self.position)
            self._ring = np.zeros(size, "<i2")
            self.position = self._first = self.position - len(held)
            self._write(held)

    def append(self, samples: np.ndarray) -> None:
        self._write(to_pcm16(samples))
        for event in [event for event, stop in self._awaited.items() if stop <= self.position]:
            stop = self._awaited.pop(event)
            start = min(stop, max(self.oldest, event[1] - _BEFORE))
            self._clips.append((start, self._copy(start, stop)))

    def skip(self, n_samples: int) -> None:
        """A gap, which reads as zeros."""
        self.append(np.zeros(min(n_samples, _AFTER), np.float32))  # completes the clips before they are overwritten
        rest = max(0, n_samples - _AFTER)
        self.position += max(0, rest - len(self._ring))
        self._write(np.broadcast_to(np.int16(0), min(rest, len(self._ring))))

    def note(self, decision: Decision) -> None:
        if isinstance(decision, EventStart) and self._keeps_clips:
            self._awaited[decision.name, decision.at_sample] = decision.at_sample + _LONGEST
        elif isinstance(decision, EventEnd):
            event = decision.name, decision.at_sample - decision.duration_samples
            if event in self._awaited:
                self._awaited[event] = min(self._awaited[event], decision.at_sample + _AFTER)

    def audio(self, start: int, stop: int) -> np.ndarray:
        """16-bit samples. Both ends lie between 0 and `position`."""
        start = min(start, stop)
        if start >= self.oldest:
            return self._copy(start, stop)
        for first, clip in self._clips:
            if first <= start and stop <= first + len(clip):
                return clip[start - first : stop - first]
        raise EarmarkError(
            f"That audio is gone: the daemon holds the last {len(self._ring) / RATE:g} s. Raise history_s to keep more."
        )

    def _write(self, samples: np.ndarray) -> None:
        self.position += len(samples)
        samples = samples[-len(self._ring) :]
        head, tail = self._spans(self.position - len(samples), self.position)
        head[:], tail[:] = samples[: len(head)], samples[len(head) :]

    def _copy(self, start: int, stop: int) -> np.ndarray:
        return np.concatenate(self._spans(start, stop))

    def _spans(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        head = self._ring[start % len(self._ring) :][: stop - start]
        return head, self._ring[: stop - start - len(head)]

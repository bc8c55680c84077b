"""Reading each tick from a PortAudio stream as soon as it is complete, with few wake-ups, whatever its buffer's size.

PortAudio's own waiting, in a read or for a callback, first takes the frames that are there and then waits for a whole
period more, which can hold a tick back for 0.48 s. So this sleeps until the tick is nearly due, and then polls.
"""

import math
import threading
import time
from collections import deque
from typing import Any

from .ring import Ring

_SHORT_BUFFER_S = 0.1  # then a period is short too, and PortAudio's own waiting is both prompt and the safest
_EARLY_S = 0.002
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 0.003
_LEAST_STEP_S = 0.01  # beyond the pause itself, which is long on a busy machine
_STEP_MARGIN = 0.25  # of a step: they vary, and polling one too early costs less than one too late


def copy_ticks(stream: Any, tick: int, ring: Ring, until: threading.Event) -> None:
    """`tick` is in frames."""
    reader = _PacedReader(stream) if stream.latency >= _SHORT_BUFFER_S else stream
    read_at = time.monotonic()
    while not until.is_set():
        frames, overflowed = reader.read(tick)
        before, read_at = read_at, time.monotonic()
        if overflowed:  # PortAudio does not say how much was lost
            ring.miss(max(0, round((read_at - before) * stream.samplerate) - tick))
        ring.write(frames)


class _PacedReader:
    """A stream's `latency` is what its buffer holds less one period, so it is emptied twice in that time."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._rate, self._longest_sleep_s = stream, stream.samplerate, stream.latency / 2
        self._steps = deque([1], maxlen=9)  # a sound server delivers many frames at once: polling between is in vain
        self._surplus, self._complete_at = 0, time.monotonic()
        self._parts: list[Any] = []
        self._n_taken, self._overflowed = 0, False

    def read(self, tick: int) -> tuple[Any, bool]:
        """As the stream's own: the frames, and whether some were lost before them."""
        self._parts, self._n_taken, self._overflowed = [], 0, False
        step = sorted(self._steps)[(len(self._steps) - 1) // 2]
        self._complete_at += math.ceil((tick - self._surplus) / step - _STEP_MARGIN) * step / self._rate - _EARLY_S
        while (wait_s := self._complete_at - time.monotonic()) > self._longest_sleep_s:
            time.sleep(self._longest_sleep_s)
            self._take(min(self._arrived(), tick))
        time.sleep(max(0, wait_s))
        self._surplus = self._poll(tick) - tick
        self._take(tick)
        return self._parts[0] if len(self._parts) == 1 else b"".join(self._parts), self._overflowed

    def _poll(self, tick: int) -> int:
        """Until the tick is complete. Learns the steps in which frames come, and returns how many have."""
        if (arrived := self._arrived()) >= tick:
            self._steps.append(1)  # too late: if that keeps happening, the steps have shrunk
        pause_s = _FIRST_PAUSE_S
        while (earlier := arrived) < tick:
            if arrived - self._n_taken > self._longest_sleep_s * self._rate:
                self._take(arrived)
            paused_at = time.monotonic()
            time.sleep(pause_s)
            pause_s = min(1.5 * pause_s, _LONGEST_PAUSE_S)
            arrived, self._complete_at = self._arrived(), time.monotonic()
            if arrived > earlier:
                is_step = (arrived - earlier) / self._rate > self._complete_at - paused_at + _LEAST_STEP_S
                self._steps.append(arrived - earlier if is_step else 1)
        return arrived

    def _arrived(self) -> int:
        return self._n_taken + self._stream.read_available

    def _take(self, up_to: int) -> None:
        if up_to > self._n_taken:
            frames, overflowed = self._stream.read(up_to - self._n_taken)
            self._parts.append(frames)
            self._n_taken, self._overflowed = up_to, self._overflowed or overflowed

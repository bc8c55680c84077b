"""Reading each tick from a PortAudio stream as soon as it is complete, with few wake-ups, whatever its buffer's size.

PortAudio's own waiting, in a read or for a callback, first takes the frames that are there and then waits for a whole
period more, which can hold a tick back for 0.48 s. So this predicts when the tick will be complete, sleeps
until then, and polls only if it was wrong. Each wake-up costs about as much as reading a tick.
"""

import math
import threading
import time
from collections import deque
from typing import Any

from .ring import Ring

_SHORT_BUFFER_S = 0.1  # then a period is short too, and PortAudio's own waiting is both prompt and the safest
_PAUSE_S = 0.003  # between polls
_EARLY_S = 0.002
_STEP_JITTER = 0.012  # as a share of a step
_LEAST_STEP_S = 0.01  # shorter ones count as a steady flow


def copy_ticks(stream: Any, tick: int, ring: Ring, until: threading.Event) -> None:
    """`tick` is in frames."""
    reader = _PacedReader(stream) if stream.latency >= _SHORT_BUFFER_S else stream
    read_at = time.monotonic()
    sizes = [tick // 8, tick - tick // 8]  # an early first piece shows the daemon at once that audio comes
    while not until.is_set():
        for size in sizes:
            frames, overflowed = reader.read(size)
            before, read_at = read_at, time.monotonic()
            if overflowed:  # PortAudio does not say how much was lost
                ring.miss(max(0, round((read_at - before) * stream.samplerate) - size))
            ring.write(frames)
        sizes = [tick]


class _PacedReader:
    """Frames arrive in steps, which are long from a sound server, and frame n arrives at `_origin + n / rate` or later.

    Each poll aims a little early, since only one that comes too soon can measure the origin and the step.
    """

    def __init__(self, stream: Any) -> None:
        self._stream, self._rate = stream, stream.samplerate
        self._longest_sleep_s = stream.latency / 2  # `latency` is what the buffer holds, less one period
        self._origin = time.monotonic()
        self._steps = deque([1], maxlen=9)
        self._n_arrived = self._n_taken = 0
        self._parts: list[Any] = []
        self._overflowed = False

    def read(self, n_frames: int) -> tuple[Any, bool]:
        """As the stream's own: the frames, and whether some were lost before them."""
        self._parts, self._overflowed, target = [], False, self._n_taken + n_frames
        while self._n_arrived < target:
            step = sorted(self._steps)[len(self._steps) // 2]
            missing = target - self._n_arrived
            n_steps = math.ceil(missing / step * (1 - _STEP_JITTER)) if step > 1 else missing  # rather too few
            self._await(self._n_arrived + n_steps * step, step, target)
        self._take(target)
        return self._parts[0] if len(self._parts) == 1 else b"".join(self._parts), self._overflowed

    def _await(self, expected: int, step: int, target: int) -> None:
        due = self._origin + (expected - _STEP_JITTER * step) / self._rate - _EARLY_S
        while (wait_s := due - time.monotonic()) > self._longest_sleep_s:
            self._poll(self._longest_sleep_s)
            self._take(min(self._n_arrived, target))
        enough, polled_at = min(target, expected - step // 2), self._poll(wait_s)
        if self._n_arrived >= enough:
            self._origin = min(self._origin - _EARLY_S, polled_at - self._n_arrived / self._rate)
            if polled_at < due + _EARLY_S:  # too late though punctual: if that keeps happening, the steps have shrunk
                self._steps.append(1)
            return
        while self._n_arrived < enough:
            if self._n_arrived - self._n_taken > self._longest_sleep_s * self._rate:
                self._take(self._n_arrived)
            earlier, paused_at = self._n_arrived, polled_at
            polled_at = self._poll(_PAUSE_S)
        self._origin = polled_at - self._n_arrived / self._rate
        if polled_at - paused_at < _LEAST_STEP_S:  # a pause that a busy machine has stretched measures no step
            is_step = (self._n_arrived - earlier) / self._rate > _LEAST_STEP_S
            self._steps.append(self._n_arrived - earlier if is_step else 1)

    def _poll(self, after_s: float) -> float:
        time.sleep(max(0, after_s))
        self._n_arrived = self._n_taken + self._stream.read_available
        return time.monotonic()

    def _take(self, up_to: int) -> None:
        if up_to > self._n_taken:
            frames, overflowed = self._stream.read(up_to - self._n_taken)
            self._parts.append(frames)
            self._n_taken, self._overflowed = up_to, self._overflowed or overflowed

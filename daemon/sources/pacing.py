"""Reading each tick from a PortAudio stream as soon as it is complete, with few wake-ups.

PortAudio's own waiting, in a read or for a callback, first takes the frames that are there and then waits for a whole
period more, which holds a tick back for up to 0.48 s. So this sleeps until the tick is nearly due, and then looks.
"""

import math
import threading
import time
from collections import deque
from typing import Any

from .ring import Ring

_EARLY_S = 0.002
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 0.003
_LEAST_STEP_S = 0.01  # beyond the pause itself, which is long on a busy machine
_STEP_DOUBT = 0.25  # steps vary, and looking one too early costs less than one too late


def copy_ticks(stream: Any, ring: Ring, until: threading.Event) -> None:
    tick, rate = stream.blocksize, stream.samplerate
    steps = deque([1], maxlen=9)  # a sound server delivers many frames at a time, and looking in between is in vain
    available, complete_at = 0, time.monotonic()
    read_at = complete_at
    while not until.is_set():
        step = sorted(steps)[(len(steps) - 1) // 2]
        complete_at += math.ceil((tick - available) / step - _STEP_DOUBT) * step / rate - _EARLY_S
        time.sleep(max(0, complete_at - time.monotonic()))
        if (available := stream.read_available) >= tick:
            steps.append(1)  # too late: if that keeps happening, the steps have shrunk
        pause_s = _FIRST_PAUSE_S
        while (earlier := available) < tick:
            paused_at = time.monotonic()
            time.sleep(pause_s)
            pause_s = min(1.5 * pause_s, _LONGEST_PAUSE_S)
            available, complete_at = stream.read_available, time.monotonic()
            if available > earlier:
                is_step = (available - earlier) / rate > complete_at - paused_at + _LEAST_STEP_S
                steps.append(available - earlier if is_step else 1)
        frames, overflowed = stream.read(tick)
        available, before, read_at = available - tick, read_at, time.monotonic()
        if overflowed:  # PortAudio does not say how much was lost
            ring.miss(max(0, round((read_at - before) * rate) - tick))
        ring.write(frames)

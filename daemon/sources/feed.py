"""The child's side of a ChildSource. It imports no NumPy, so that a capture process stays small and starts quickly.

Standard input brings one line of JSON, the request, and then an empty line whenever the input should be reopened.
Standard output takes lines of JSON: the format once the input is open, or a problem and whether it can try again.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from ...errors import EarmarkError
from ...kernels.timing import RATE, TICK
from .ring import Ring

RING_TICKS = 11  # 5 s: the longest that a decision can be late
LOGIN_REFUSED = "refused the login"  # in a problem, it makes the next attempt wait longer
CAMERA_REMEDY = "Check the camera and the network."


def tick_frames(rate: int) -> int:
    return round(TICK * rate / RATE)


def audio_ring(descriptors: tuple[int, int], rate: int, channels: int) -> Ring:
    """Its frames are interleaved float32."""
    return Ring(*descriptors, 4 * channels, RING_TICKS * tick_frames(rate), tick_frames(rate))


class Feed:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.reopen_asked = threading.Event()
        self.has_opened = False

    def open(self, name: str, rate: int, channels: int) -> Ring:
        """Call once, then write to the ring. Each write wakes the daemon: `tick_frames(rate)` at a time is best."""
        ring = audio_ring(self.request["ring"], rate, channels)
        self.has_opened = True
        self.report(name=name, rate=rate, channels=channels)
        return ring

    def report(self, **fields: Any) -> None:
        os.write(1, json.dumps(fields).encode() + b"\n")


def serve(capture: Callable[[Feed], None], attempts: int = 1) -> None:
    """Be the child. `capture` runs until the input fails, and then raises EarmarkError with the cause and remedy.

    One process makes up to `attempts` at opening it, since starting another costs far more than an attempt.
    """
    feed = Feed(json.loads(sys.stdin.readline()))
    threading.Thread(target=_follow_parent, args=[feed], daemon=True).start()
    try:
        for n_left in reversed(range(attempts)):
            try:
                capture(feed)
                break
            except EarmarkError as error:
                feed.report(problem=str(error), can_retry=n_left > 0 and not feed.has_opened)
            feed.reopen_asked.wait()  # or the parent kills it
            feed.reopen_asked.clear()
    except Exception as error:  # its text is left out, since it could quote a password
        feed.report(problem=f"Capture failed with {type(error).__name__}. Run `earmark doctor`.")
    finally:
        os._exit(0)  # closing a frozen stream would hang


def _follow_parent(feed: Feed) -> None:
    while sys.stdin.readline():
        feed.reopen_asked.set()
    os._exit(0)  # the parent is gone, even if by SIGKILL: let go of the microphone

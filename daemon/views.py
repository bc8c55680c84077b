"""What the control socket shows of the listener, which is None until the first enrolment is over."""

import math

from ..errors import EarmarkError
from ..kernels.timing import RATE
from .listener import Listener
from .reports import Live


def live_view(listener: Listener | None, run: str, since_s: float) -> Live:
    if not listener:
        return Live(run=run, state="starting")
    scene = listener.pipeline.scene
    return Live(
        run=run,
        state=listener.state,
        position_s=listener.history.position / RATE,
        oldest_s=listener.history.oldest / RATE,
        level_dbfs=listener.level_dbfs,
        confidences=listener.peaks(since_s * RATE + 0.5),
        thresholds={name: float(threshold) for name, threshold in listener.pipeline.thresholds.items()},
        scene=scene.name if scene else None,
        scene_confidence=float(scene.confidence) if scene else 0.0,
    )


def held_audio(listener: Listener | None, start_s: float, end_s: float) -> bytes:
    if math.isnan(start_s) or math.isnan(end_s):
        raise EarmarkError("The start and the end of the audio must be numbers of seconds.")
    if not listener:
        return b""
    start, stop = (round(min(max(seconds * RATE, 0), listener.history.position)) for seconds in (start_s, end_s))
    return listener.history.audio(start, stop).tobytes()

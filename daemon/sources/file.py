"""An audio file, played in real time. Nothing of it is ever dropped, so it gives the decisions of `analyze`."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...audio.decoding import stream_recording
from ...kernels.timing import RATE, TICK
from .source import Block, Source


class FileSource(Source):
    stall_s = math.inf

    def __init__(self, path: Path) -> None:
        """Raises RecordingError if the file cannot be read."""
        self.name = str(path)
        self._blocks = stream_recording(path)
        self._decoded = next(self._blocks)
        self._due: float | None = None  # the clock starts at the first read

    def wait_s(self) -> float:
        return max(0.0, self._due - time.monotonic()) if self._due else 0.0

    def read(self) -> Sequence[Block]:
        self._due = self._due or time.monotonic() + TICK / RATE
        if self.wait_s():
            return ()
        while len(self._decoded) <= TICK and (more := next(self._blocks, None)) is not None:
            self._decoded = np.concatenate([self._decoded, more])
        tick, self._decoded = self._decoded[:TICK], self._decoded[TICK:]
        self._due += TICK / RATE
        self.ended = not len(self._decoded)
        return [Block(tick)]

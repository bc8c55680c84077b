"""Raw 16 kHz mono s16le on standard input, heard as fast as it comes."""

import os
import select
import time
from collections.abc import Sequence

import numpy as np

from ...audio.conditioning import Conditioner
from ...errors import ConfigError
from ...kernels.timing import RATE
from .source import Block, Source

_READ_BYTES = 2**18


class StdinSource(Source):
    name = "standard input"

    def __init__(self) -> None:
        if os.isatty(0):
            raise ConfigError("`--input -` needs audio from a pipe: arecord -t raw -f S16_LE -r 16000 | earmark run …")
        self._conditioner = Conditioner(RATE, 1)
        self.conditioners = [self._conditioner]
        self._odd_byte = b""
        self._due: float | None = None  # the clock starts at the first read

    def filenos(self) -> Sequence[int]:
        return (0,)

    def wait_s(self) -> float:
        return self.stall_s if self.problem else max(0.0, (self._due or 0.0) - time.monotonic())

    def read(self) -> Sequence[Block]:
        self._due = self._due or time.monotonic() + self.stall_s
        if not select.select([0], [], [], 0)[0]:
            if not self.wait_s():
                self.problem = "No audio comes from standard input. Check the program that writes to it."
            return ()
        if not (arrived := os.read(0, _READ_BYTES)):
            self.ended = True
            return [Block(self._conditioner.flush())]
        self.problem, self._due = None, time.monotonic() + self.stall_s
        data = self._odd_byte + arrived
        samples = np.frombuffer(data, "<i2", len(data) // 2)
        self._odd_byte = data[samples.nbytes :]
        return [Block(self._conditioner.push(samples[:, None] * np.float32(2**-15)))]

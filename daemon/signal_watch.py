"""Telling a silent room from an input that sends only zeros."""

import math

import numpy as np

from ..kernels.timing import RATE
from ..messages import SILENCE_DBFS

_SILENCE = 10 ** (SILENCE_DBFS / 10)
_NO_SIGNAL = 3 * RATE
_LONGEST_WAIT = 600 * RATE


def only_zeros(source_name: str) -> str:
    remedy = "Unmute it in alsamixer, or check its wiring. With a noise gate this is normal."
    return f"Only zeros come from {source_name}. {remedy}"


class SignalWatch:
    """A noise gate sends zeros too, and each reopening loses an instant: so they grow rarer while zeros keep coming."""

    def __init__(self) -> None:
        self._power = 0.0  # of the last block
        self._n_silent = self._n_heard = 0
        self._last_lost = self._next_reopening = 0
        self._wait = _NO_SIGNAL

    @property
    def level_dbfs(self) -> float:
        return round(10 * math.log10(self._power), 1) if self._power > _SILENCE else SILENCE_DBFS

    @property
    def is_lost(self) -> bool:
        return self._n_silent >= _NO_SIGNAL

    def push(self, samples: np.ndarray) -> bool:
        """Returns whether the input should be reopened now."""
        if not len(samples):
            return False
        self._power = float(samples.dot(samples)) / len(samples)
        self._n_heard += len(samples)
        self._n_silent = 0 if self._power > _SILENCE else self._n_silent + len(samples)
        if not self.is_lost:
            return False
        if self._n_heard - self._last_lost > _LONGEST_WAIT:
            self._wait = _NO_SIGNAL
        self._last_lost = self._n_heard
        if self._n_heard < self._next_reopening:
            return False
        self._wait = min(2 * self._wait, _LONGEST_WAIT)
        self._next_reopening = self._n_heard + self._wait
        return True

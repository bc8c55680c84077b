"""Telling a silent room from an input that sends only zeros."""

import math

import numpy as np

from ..kernels.timing import RATE
from ..messages import SILENCE_DBFS

_SILENCE = 10 ** (SILENCE_DBFS / 10)
_NO_SIGNAL = 3 * RATE
_LONGEST_WAIT = 600 * RATE
_LEAST_CLOSED, _LONGEST_OPEN = RATE, 60 * RATE  # a longer sound is a microphone that was unmuted for a while
_LONGEST_GATED = 12 * 3600 * RATE  # outlasts a quiet night


def only_zeros(source_name: str) -> str:
    remedy = "Unmute it in alsamixer, or check its wiring. With a noise gate, this ends at the first sound."
    return f"Only zeros come from {source_name}. {remedy}"


class SignalWatch:
    """A noise gate sends zeros too, and each reopening loses an instant: so they grow rarer while zeros keep coming.

    A gate shows itself by a short sound between zeros that no opening of the input has caused. Counts are in samples.
    """

    def __init__(self) -> None:
        self._power = 0.0  # of the last block
        self._n_silent = self._n_heard = 0
        self._last_lost = self._next_reopening = self._opened = 0
        self._wait = _NO_SIGNAL
        self._gate_opened = -math.inf  # the start of the latest sound that could be a gate's
        self._is_gated = False

    @property
    def level_dbfs(self) -> float:
        return round(10 * math.log10(self._power), 1) if self._power > _SILENCE else SILENCE_DBFS

    @property
    def is_lost(self) -> bool:
        return self._n_silent >= (_LONGEST_GATED if self._is_gated else _NO_SIGNAL)

    def note_opening(self) -> None:
        self._opened = self._n_heard

    def push(self, samples: np.ndarray) -> bool:
        """Returns whether the input should be reopened now."""
        if not len(samples):
            return False
        self._power = float(samples.dot(samples)) / len(samples)
        self._follow_gate(is_silent=self._power <= _SILENCE)
        self._n_heard += len(samples)
        self._n_silent = 0 if self._power > _SILENCE else self._n_silent + len(samples)
        if self._n_silent < _NO_SIGNAL:
            return False
        if self._n_heard - self._last_lost > _LONGEST_WAIT:
            self._wait = _NO_SIGNAL
        self._last_lost = self._n_heard
        if self._n_heard < self._next_reopening:
            return False
        self._wait = min(2 * self._wait, _LONGEST_WAIT)
        self._next_reopening = self._n_heard + self._wait
        self.note_opening()
        return True

    def _follow_gate(self, is_silent: bool) -> None:
        if self.is_lost:
            self._is_gated = False
        if not is_silent and min(self._n_silent, self._n_heard - self._opened) >= _LEAST_CLOSED:
            self._gate_opened = self._n_heard
        elif is_silent and not self._n_silent and self._n_heard - self._gate_opened <= _LONGEST_OPEN:
            self._is_gated = True

"""One name for a sound: a class starts only if no class like it, and none of its corrections, matches better."""

import numpy as np

from .scoring import Scores

_MEMORY_TICKS = 4  # a sound's tail is like many things, so a match counts for this long
_CLEAR_LEAD = 0.6  # with less, a class waits for one more tick of the sound


class Arbiter:
    """Labels do not compete, since they overlap by design: a bark is both "Dog" and the user's own dog."""

    def __init__(self, explains: np.ndarray) -> None:
        self._explains = explains
        self._recent = np.full((_MEMORY_TICKS, len(Scores._fields), len(explains)), -np.inf, np.float32)
        self._open_claims = self._recent[0, 0].copy()
        self._ticks = 0
        self.waiting: dict[int, float] = {}  # the log-odds of the classes that wait

    def rest(self) -> None:
        self._ticks += 1
        self._recent[self._ticks % _MEMORY_TICKS] = -np.inf

    def hear(self, scores: Scores, is_open: np.ndarray) -> None:
        self._ticks += 1
        self._recent[self._ticks % _MEMORY_TICKS] = scores
        self._open_claims = np.where(is_open, np.maximum(self._open_claims, self._recent[:, 1].max(0)), -np.inf)

    def admit(self, candidates: dict[int, float], by_takes: np.ndarray) -> dict[int, float]:
        """Of the closed classes that pass their thresholds, with their log-odds, those that may start now.

        `by_takes` says which pass by their takes, and not only by a label.
        """
        waited, self.waiting, admitted = self.waiting, {}, {}
        peaks = Scores(*self._recent.max(0))
        rivals = np.maximum(peaks.claims, self._open_claims)
        for k, odds in (waited | candidates).items():
            if by_takes[k] or (k in waited and peaks.margins[k] > 0):
                lead = peaks.claims[k] - rivals[self._explains[k]].max(initial=peaks.veto_claims[k])
            else:
                lead = -peaks.veto_margins[k]
            if lead >= (0 if k in waited else _CLEAR_LEAD):
                admitted[k] = max(odds, waited.get(k, odds))
            elif lead > -_CLEAR_LEAD and k not in waited:
                self.waiting[k] = odds
        return admitted

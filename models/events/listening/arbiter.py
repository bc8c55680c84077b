"""One name for a sound: a class starts only if no class like it, and none of its corrections, matches better."""

import numpy as np

from .scoring import Scores

_MEMORY_TICKS = 4  # a sound's tail is like many things, so a match counts for this long
_CLEAR_LEAD = 1.0
_VETO_FADE = 0.85  # for each tick in which a corrected sound goes on


class Arbiter:
    """A close contest waits while the sound's scores still rise, for at most _MEMORY_TICKS.

    Labels do not compete, since they overlap by design: a bark is both "Dog" and the user's own dog.
    """

    def __init__(self, most_explained: np.ndarray, patience: np.ndarray) -> None:
        self._most_explained, self._patience = most_explained, patience
        self._recent = np.full((_MEMORY_TICKS, len(Scores._fields), len(most_explained)), -np.inf, np.float32)
        self._open_claims, self._vetoes = self._recent[0, :2].copy()
        self.waiting: dict[int, tuple[float, int]] = {}  # each class's highest log-odds, and the ticks it has waited

    def rest(self) -> None:
        self._recent[1:], self._recent[0] = self._recent[:-1], -np.inf
        self._vetoes[:] = -np.inf

    def hear(self, scores: Scores, is_open: np.ndarray) -> None:
        self._recent[1:], self._recent[0] = self._recent[:-1], scores
        self._vetoes = np.where(scores.margins >= 0, np.maximum(_VETO_FADE * self._vetoes, scores.veto_claims), -np.inf)
        self._open_claims = np.where(is_open, np.maximum(self._open_claims, self._recent[:, 1].max(0)), -np.inf)

    def admit(self, passing: dict[int, float], thresholds: np.ndarray) -> dict[int, float]:
        """Of the closed classes that pass, with their log-odds, those that may start. `thresholds` are margins."""
        waited, self.waiting, admitted = self.waiting, {}, {}
        peaks, earlier = Scores(*self._recent.max(0)), Scores(*self._recent[1:].max(0))
        np.maximum(peaks.veto_claims, self._vetoes, out=peaks.veto_claims)
        contenders = peaks.margins >= thresholds
        for k in waited.keys() | passing.keys():
            odds, n_ticks = waited.get(k, (-np.inf, 0))
            odds = max(odds, passing.get(k, odds))
            if contenders[k]:
                explained = np.minimum(np.maximum(peaks.claims, self._open_claims), self._most_explained[k])
                lead = peaks.claims[k] - explained.max(initial=peaks.veto_claims[k])
                nearest = explained[contenders | np.isposinf(self._most_explained[k])].max(initial=peaks.veto_claims[k])
                is_clear = lead >= 0 and min(peaks.claims[k] - nearest, -peaks.veto_margins[k]) >= _CLEAR_LEAD
                # Nor does one tick settle a contest between classes that are alike.
                is_clear &= n_ticks > 0 or not (contenders & np.isposinf(self._most_explained[k])).any()
            else:  # by a label alone, which has no claim
                lead = -peaks.veto_margins[k]
                is_clear = lead >= _CLEAR_LEAD
            is_rising = peaks.claims[k] > earlier.claims[k] or peaks.veto_margins[k] > earlier.veto_margins[k]
            is_early = k in passing and n_ticks < self._patience[k]
            if is_early or (not is_clear and is_rising and n_ticks < _MEMORY_TICKS - 1):
                self.waiting[k] = odds, n_ticks + 1
            elif lead >= 0:
                admitted[k] = odds
        return admitted

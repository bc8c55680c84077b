"""The standard rhythms of smoke alarms (ISO 8201) and carbon monoxide alarms (UL 2034), by template matching."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ....kernels.spectrum import WINDOW
from ....kernels.timing import FRAME, RATE, TICK
from ..audioset import CO_ALARM, SMOKE_ALARM

_FRAME_RATE, _TICK_FRAMES = RATE / FRAME, TICK // FRAME
_LOWEST, _HIGHEST = (round(hz * WINDOW / RATE) for hz in (400, 4600))  # bins: bedside sounders are at 520 Hz
_SIDE = 6  # bins to a tone's neighbours
_PROMINENCE, _CLEAR = 6, 12  # times their power, in a frame and over a tick
_N_TICKS = 20
_TEMPOS = 0.86, 0.93, 1, 1.07, 1.14
_N_PITCHES = 2  # tried in each tick, since talk may hold a louder tone
_EVEN_DB = 9  # a machine's pulses differ by less than this, even in a room; barks and cries do not
_PAUSE_DB = 7  # how far a pause lies under the weakest pulse


class Rhythm(NamedTuple):
    n_pulses: int
    period_s: float  # a pulse takes half of it
    pause_s: tuple[float, float]  # the shortest and the longest between groups
    n_repeated: int  # the pulses of the next group that confirm it, since an appliance may give one such group
    gap_db: float  # how far a gap lies under the pulses beside it; a short one is filled by the room's echo

    @property
    def cycle_s(self) -> float:
        """At its longest."""
        return self.n_pulses * self.period_s + self.pause_s[1]


RHYTHMS = {SMOKE_ALARM: Rhythm(3, 1.0, (1.1, 2.4), 2, 6), CO_ALARM: Rhythm(4, 0.2, (3.6, 6.2), 4, 2.5)}


class RhythmDetector:
    """Keeps the spectra of the last ten seconds."""

    def __init__(self) -> None:
        silence = np.zeros((_TICK_FRAMES, _HIGHEST - _LOWEST + 2 * _SIDE), np.float32)
        self._silence, self._ticks = silence, deque([silence] * _N_TICKS, _N_TICKS)

    def rest(self) -> None:
        self._ticks.append(self._silence)

    def push(self, power: np.ndarray) -> None:
        """One tick's spectra, (n_frames, BINS)."""
        self._ticks.append(power[:, _LOWEST - _SIDE : _HIGHEST + _SIDE].copy())

    def envelopes(self) -> list[np.ndarray]:
        """Of the clearest tones that sound now: the power in each frame, less that of the noise beside the tone."""
        spectrum = self._ticks[-1].sum(0) + self._ticks[-2][_TICK_FRAMES // 2 :].sum(0)
        prominences = 2 * spectrum[_SIDE:-_SIDE] / (spectrum[: -2 * _SIDE] + spectrum[2 * _SIDE :] + 1e-20)
        envelopes: list[np.ndarray] = []
        while len(envelopes) < _N_PITCHES and prominences[peak := int(prominences.argmax())] > _CLEAR:
            near = np.concatenate([tick[:, peak : peak + 2 * _SIDE + 1] for tick in self._ticks]).T.copy()
            tone, sides = near[_SIDE - 1 : _SIDE + 2].max(0), np.minimum(near[:3].mean(0), near[-3:].mean(0))
            envelopes.append(np.maximum(tone - _PROMINENCE * sides, tone / 30))
            prominences[max(0, peak - _SIDE) : peak + _SIDE] = 0
        return envelopes


def has_rhythm(envelope: np.ndarray, rhythm: Rhythm) -> bool:
    """Whether a group, its pause and the start of the next have just ended."""
    # Most tones fail this quick test: the group before was about as strong.
    repeat = int((rhythm.pause_s[0] + (rhythm.n_repeated - 0.5) * rhythm.period_s) * _FRAME_RATE)
    if 10 * envelope[:-repeat].max() < envelope[-2 * _TICK_FRAMES :].max():
        return False
    return any(_repeats(envelope, rhythm, tempo) for tempo in _TEMPOS)


def _repeats(envelope: np.ndarray, rhythm: Rhythm, tempo: float) -> bool:
    period = rhythm.period_s * tempo * _FRAME_RATE
    width = max(2, round(period / 5))
    levels = 10 * np.log10(np.convolve(envelope, np.ones(width))[: len(envelope)] + 1e-20)

    def groups(ends: np.ndarray, n_pulses: int) -> tuple[np.ndarray, np.ndarray]:
        """The frames at which that many pulses end, and the weakest one's level."""
        # Each period is sampled in a gap's end, and in its pulse's start and end.
        back = period * (np.arange(n_pulses)[:, None] + [0.48, 0.25, 0])
        gaps, starts, stops = levels[(ends[:, None, None] - back.round().astype(int)).clip(0)].T
        pulses = np.minimum(starts, stops)
        fits = ((pulses - gaps).min(0) > rhythm.gap_db) & ((pulses[1:] - gaps[:-1]).min(0, initial=99) > rhythm.gap_db)
        fits &= np.maximum(starts, stops).max(0) - pulses.min(0) < _EVEN_DB
        return ends[fits], pulses.min(0)[fits]

    def quiet(first: float, last: float, level: float) -> bool:
        return bool(levels[max(0, round(first)) : max(0, round(last))].max(initial=-np.inf) < level - _PAUSE_DB)

    seconds = np.array(rhythm.pause_s) * _FRAME_RATE
    for end, level in zip(*groups(np.arange(-_TICK_FRAMES, 0) + len(levels), rhythm.n_repeated), strict=True):
        start = end - (rhythm.n_repeated - 0.45) * period
        for earlier, own in zip(*groups(np.arange(*(start - seconds[::-1]).astype(int)), rhythm.n_pulses), strict=True):
            weakest, first = min(level, own), earlier - (rhythm.n_pulses - 0.45) * period
            if quiet(earlier + 0.7 * period + width, start - 1, weakest) and quiet(first - period, first - 1, weakest):
                return True
    return False

"""Telling the sound that a user means from the stirs of a restless room: a clock, traffic, talk."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...kernels.spectrum import power_spectrum
from ...kernels.timing import FRAME, HOP_FRAMES, RATE
from ...models.events.finding import LONGEST_PAUSE_S
from ...models.events.hearing import band_power

Span = tuple[int, int]  # start and stop, in samples

_BANDS_JOINED = 4
_CLEAR_DB = 12.0  # above the room's median; most gusts, passing cars and ticks stay below it
_BUSY_QUANTILE = 0.85  # what a restless room does all the time lies below it
_PEAK_DB, _EDGE_DB = 8.0, 4.0  # above that


def clear_sounds(samples: np.ndarray, sounds: list[Span]) -> list[Span]:
    """Those that, at some pitch, stand well above the rest of the recording."""
    levels = _levels_db(samples)
    frames = [slice(start // FRAME, stop // FRAME + 1) for start, stop in sounds]
    is_room = np.ones(len(levels), bool)
    for span in frames:
        is_room[span] = False
    if is_room.sum() < HOP_FRAMES:  # cut to size, so there is nothing to compare with
        return sounds
    least = np.median(levels[is_room], 0) + _CLEAR_DB
    return [sound for sound, span in zip(sounds, frames, strict=True) if (levels[span] > least).any()]


def unusual_sounds(samples: np.ndarray, room: np.ndarray) -> list[Span]:
    """What rises above the busier moments of `room`, even where the recording never falls quiet."""
    heights = (_levels_db(samples) - np.quantile(_levels_db(room), _BUSY_QUANTILE, 0)).max(1)
    edges = np.flatnonzero(np.diff(heights > _EDGE_DB, prepend=False, append=False)).reshape(-1, 2)
    sounds: list[Span] = []
    for first, stop in edges.tolist():
        if heights[first:stop].max() > _PEAK_DB:
            goes_on = sounds and first * FRAME - sounds[-1][1] <= LONGEST_PAUSE_S * RATE
            sounds.append((sounds.pop()[0] if goes_on else first * FRAME, stop * FRAME))
    return sounds


def _levels_db(samples: np.ndarray) -> np.ndarray:
    """(n_frames, n_wide_bands), each a mean over a hop, which a mere click hardly raises."""
    bands = band_power(power_spectrum(samples))
    bands = bands.reshape(len(bands), bands.shape[1] // _BANDS_JOINED, _BANDS_JOINED).mean(2)
    if len(bands):
        bands = sliding_window_view(np.pad(bands, ((HOP_FRAMES // 2,), (0,)), "edge"), HOP_FRAMES + 1, 0).mean(2)
    return 10 * np.log10(bands + 1e-20)

"""Spectral peaks on a fine logarithmic scale. Mel bands blur the pitch that tells two appliances apart."""

import numpy as np

from .jit import kernel
from .spectrum import BINS, WINDOW
from .timing import RATE, TICK_HOPS

PITCH_BINS = 432
LOWEST_HZ, STEP = 250.0, 1.008  # a peak spreads two steps either way, since buzzers drift with heat and battery
_LOWEST_BIN = int(LOWEST_HZ * WINDOW / RATE)
_NEIGHBOURS = 5  # bins on either side of a peak
_GUARD = 2  # the width of the window's own main lobe


def pitch_peaks(levels: np.ndarray) -> np.ndarray:
    """(n_hops, BINS) power -> (n_hops, PITCH_BINS): how far each peak stands above its neighbours, 0 to 1."""
    if levels.shape[1:] != (BINS,):
        raise ValueError(f"expected spectra of {BINS} bins, got shape {levels.shape}")
    return _pitch_peaks(levels)


@kernel(error_model="numpy")
def _pitch_peaks(levels: np.ndarray) -> np.ndarray:
    peaks = np.zeros((len(levels), PITCH_BINS), np.float32)
    thresholds = np.empty(BINS - _NEIGHBOURS - _LOWEST_BIN, np.float32)
    for hop in range(len(levels)):
        level, loudest = levels[hop], np.float32(1e-12)
        for i in range(_LOWEST_BIN, BINS):
            loudest = max(loudest, level[i])
        thresholds[:] = loudest * np.float32(1e-5)  # peaks 50 dB under the loudest are rounding and distortion
        for away in range(_GUARD + 1, _NEIGHBOURS + 1):
            below, above = level[_LOWEST_BIN - away :], level[_LOWEST_BIN + away :]
            for k in range(len(thresholds)):
                thresholds[k] += (below[k] + above[k]) * np.float32(1 / (_NEIGHBOURS - _GUARD))
        for k in range(len(thresholds)):
            i = k + _LOWEST_BIN
            if level[i] > thresholds[k] and level[i] >= level[i - 1] and level[i] > level[i + 1]:
                left, middle, right = np.sqrt(level[i - 1]), np.sqrt(level[i]), np.sqrt(level[i + 1])
                exact = i + 2 * (right - left) / (left + 2 * middle + right)  # interpolation for a Hann window
                place, height = np.log(exact / _LOWEST_BIN) / np.log(STEP), 1 - np.sqrt(thresholds[k] / level[i])
                for j in range(max(0, int(place) - 1), min(PITCH_BINS, int(place) + 3)):
                    peaks[hop, j] = max(peaks[hop, j], height * (1 - abs(j - place) / 2))
    return peaks


@kernel
def pooled_peaks(peaks: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """(n_hops, PITCH_BINS) -> (n_ticks, PITCH_BINS): over each tick and the one before, at most 0.5.

    earlier : (PITCH_BINS,), the last tick's sum of squares, updated; zeros at the start
    """
    pooled = np.empty((len(peaks) // TICK_HOPS, PITCH_BINS), np.float32)
    for tick in range(len(pooled)):
        for i in range(PITCH_BINS):
            squares = np.float32(0)
            for hop in range(TICK_HOPS):
                squares += peaks[tick * TICK_HOPS + hop, i] ** 2
            pooled[tick, i], earlier[i] = np.sqrt(squares + earlier[i]) * np.float32(0.25), squares
    return pooled

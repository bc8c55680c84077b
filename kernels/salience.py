"""Cheap looks at the spectrum: whether anything is sounding, and at exactly which pitches."""

import numpy as np

from .jit import kernel
from .timing import HOP_FRAMES

_BURST_BANDS = 16
_BURST_HEIGHT = 0.36  # in the units of contrast's first picture, where steady noise lies near 0.17
_TONE_HEIGHT = 0.39
_NEIGHBOURS = 5  # bins on either side of a peak
_GUARD = 2  # the width of the window's own main lobe
PITCH_LOW_BIN = 10
PITCH_BINS = 304


@kernel
def sounding_hops(heights: np.ndarray) -> np.ndarray:
    """(n_frames, n_bands) heights above the floor -> (n_hops,): is there a wide, short burst or a narrow, long tone?"""
    n_bands = heights.shape[1]
    sounding = np.zeros(len(heights) // HOP_FRAMES, np.bool_)
    lasting = np.empty(n_bands, np.float32)
    for hop in range(len(sounding)):
        lasting[:] = 0
        for row in heights[hop * HOP_FRAMES : (hop + 1) * HOP_FRAMES]:
            for first in range(0, n_bands, _BURST_BANDS):
                total = np.float32(0)
                for band in range(first, first + _BURST_BANDS):
                    total += row[band]
                    lasting[band] += row[band]
                sounding[hop] |= total > _BURST_HEIGHT * _BURST_BANDS
            if sounding[hop]:
                break
        for band in range(n_bands):
            sounding[hop] |= lasting[band] > _TONE_HEIGHT * HOP_FRAMES
    return sounding


@kernel(error_model="numpy")
def pitch_peaks(levels: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """How far each bin stands above both its neighbours and its own floor, from 0 towards 1.

    levels, floors : (n_hops, BINS) power
    Returns (n_hops, PITCH_BINS), from PITCH_LOW_BIN up. A steady hum is in the floor, so it does not count.
    """
    peaks = np.empty((len(levels), PITCH_BINS), np.float32)
    around = np.empty(PITCH_BINS, np.float32)
    for hop in range(len(levels)):
        around[:] = 0
        for away in range(_GUARD + 1, _NEIGHBOURS + 1):
            below, above = levels[hop, PITCH_LOW_BIN - away :], levels[hop, PITCH_LOW_BIN + away :]
            for i in range(PITCH_BINS):
                around[i] += below[i] + above[i]
        level, floor, peak = levels[hop, PITCH_LOW_BIN:], floors[hop, PITCH_LOW_BIN:], peaks[hop]
        for i in range(PITCH_BINS):
            bar = max(around[i] * np.float32(1 / (_NEIGHBOURS - _GUARD)), np.float32(6) * floor[i])
            peak[i] = max(np.float32(0), np.float32(1) - np.sqrt(bar / (level[i] + np.float32(1e-20))))
    return peaks


@kernel
def pitch_profiles(peaks: np.ndarray, ends: np.ndarray, span: int) -> np.ndarray:
    """The peaks of the `span` hops up to each of `ends`, summed: of unit length if clear, and shorter if faint."""
    profiles = np.zeros((len(ends), PITCH_BINS), np.float32)
    for k, end in enumerate(ends):
        profile = profiles[k]
        for row in peaks[end - span + 1 : end + 1]:
            for i in range(PITCH_BINS):
                profile[i] += row[i]
        power = np.float32(0.5)
        for i in range(PITCH_BINS):
            power += profile[i] * profile[i]
        scale = np.float32(1) / np.sqrt(power)
        for i in range(PITCH_BINS):
            profile[i] *= scale
    return profiles

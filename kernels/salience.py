"""Cheap looks at the spectrum: whether anything is sounding, at exactly which pitches, and how busy the room is."""

import numpy as np

from .jit import kernel
from .timing import HOP, HOP_FRAMES, TICK_HOPS

_BURST_BANDS = 16
_BURST_HEIGHT = 0.36  # in the units of contrast's first picture, where steady noise lies near 0.17
_TONE_HEIGHT = 0.39
_NEIGHBOURS = 5  # bins on either side of a peak
_GUARD = 2  # the width of the window's own main lobe
PITCH_LOW_BIN = 10
PITCH_BINS = 304
PITCH_HOPS = 4
BUSTLE_HOPS = 40  # 10 s: longer than most single sounds
_BREATH_HOPS = 7  # a talker's pause
_CALM_SWING, _BUSY_SWING = 0.15, 0.26  # above the quietest hop: a room that has only become louder does not swing
_OWN_HOPS, _FRESH_HOPS = 5, 10  # the latest hops are left out, since a loud sound in them hides the noise
_FULL_SCALE = np.float32(0.95)
_CALM_HEIGHT, _NOISY_HEIGHT = 0.3, 0.5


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


@kernel
def awake_hops(sounding: np.ndarray, first: int, left: int, span: int) -> tuple[np.ndarray, int]:
    """Which hops end a tick and are among the `span` from a sounding one on.

    `first` is the first hop's number in the stream, and `left` what the previous call returned, or 0.
    """
    awake = np.empty_like(sounding)
    for hop in range(len(sounding)):
        left = span if sounding[hop] else max(0, left - 1)
        awake[hop] = left > 0 and (first + hop + 1) % TICK_HOPS == 0
    return awake, left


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
def pitch_profiles(peaks: np.ndarray, wanted: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """The peaks of the PITCH_HOPS hops up to each wanted one, summed: of unit length if clear, and shorter if faint.

    peaks : (n_hops, PITCH_BINS)
    wanted : (n_hops,) bool
    recent : (PITCH_HOPS, PITCH_BINS), updated; zeros at the start
    """
    profiles, count = np.zeros((len(peaks), PITCH_BINS), np.float32), 0
    for hop in range(len(peaks)):
        for age in range(PITCH_HOPS - 1, -1, -1):
            newer = recent[age - 1] if age else peaks[hop]
            for i in range(PITCH_BINS):
                recent[age, i] = newer[i]
        if wanted[hop]:
            profile, power = profiles[count], np.float32(0.5)
            for row in recent:
                for i in range(PITCH_BINS):
                    profile[i] += row[i]
            for i in range(PITCH_BINS):
                power += profile[i] * profile[i]
            scale = np.float32(1) / np.sqrt(power)
            for i in range(PITCH_BINS):
                profile[i] *= scale
            count += 1
    return profiles[:count]


@kernel
def bustle(heights: np.ndarray, samples: np.ndarray, wanted: np.ndarray, past: np.ndarray) -> np.ndarray:
    """(n_wanted, 1): 1 if talk or music has filled the last BUSTLE_HOPS hops, and 0 if the room was calm at times.

    It is a half while a tap or a fan has just started, and the floor has not caught up with it.
    It is 1 just after the input has clipped, which mixes in tones of its own.

    heights : (n_frames, n_bands) above the floor
    samples : (n_hops * HOP,)
    wanted : (n_hops,) bool
    past : (2, BUSTLE_HOPS), heights and counts of clipped samples, updated; zeros at the start
    """
    out, count = np.empty((len(wanted), 1), np.float32), 0
    recent, clipped = past[0], past[1]
    for hop in range(len(wanted)):
        for age in range(BUSTLE_HOPS - 1, 0, -1):
            recent[age], clipped[age] = recent[age - 1], clipped[age - 1]
        n_clipped, own = 0, samples[hop * HOP : (hop + 1) * HOP]
        for i in range(len(own)):
            n_clipped += abs(own[i]) > _FULL_SCALE
        clipped[0] = n_clipped
        total = np.float32(0)
        for row in heights[hop * HOP_FRAMES : (hop + 1) * HOP_FRAMES]:
            for height in row:
                total += height
        recent[0] = total / (HOP_FRAMES * heights.shape[1])
        if wanted[hop]:
            calmest = lowest = lately = np.inf
            for height in recent:
                lowest = min(lowest, height)
            for first in range(BUSTLE_HOPS - _BREATH_HOPS + 1):
                highest = lowest
                for height in recent[first : first + _BREATH_HOPS]:
                    highest = max(highest, height)
                calmest = min(calmest, highest)
            talk = (calmest - lowest - _CALM_SWING) / (_BUSY_SWING - _CALM_SWING)
            for height in recent[_OWN_HOPS:_FRESH_HOPS]:
                lately = min(lately, height)
            fresh_noise = (lately - _CALM_HEIGHT) / (_NOISY_HEIGHT - _CALM_HEIGHT)
            out[count, 0] = max(min(talk, 1), min(fresh_noise, 1) / 2, 0)
            for n in clipped[:_BREATH_HOPS]:
                if n > HOP / 50:
                    out[count, 0] = 1
            count += 1
    return out[:count]

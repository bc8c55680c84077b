"""A sound in a few words, for users who cannot listen to it."""

import numpy as np

from ..kernels.spectrum import BINS, power_spectrum
from ..kernels.timing import FRAME, RATE

_BIN_HZ = RATE / 2 / (BINS - 1)
_LONGEST = 30 * RATE
_RUMBLE_BINS = 3
_LOWEST_TONE_BIN = 8  # below it, any rumble is as narrow as a tone
_TONE_SHARE = 0.35  # of a frame's power, within two bins of its peak


def describe_pitch(sound: np.ndarray) -> str:
    """Such as "tone at 740 Hz" or "noise around 2.1 kHz". A tune is named by its strongest note."""
    power = power_spectrum(np.pad(sound[:_LONGEST], (0, FRAME)))
    power[:, :_RUMBLE_BINS] = 0
    # Summed over 0.1 s: one frame of narrow noise looks like a tone.
    moments = np.add.reduceat(power, np.arange(0, len(power), 5))
    peaks, totals = moments.argmax(1), moments.sum(1)
    near_peak = (moments * (np.abs(np.arange(BINS) - peaks[:, None]) <= 2)).sum(1)
    is_tonal = (peaks > _LOWEST_TONE_BIN) & (near_peak > _TONE_SHARE * totals)
    if totals[is_tonal].sum() > totals.sum() / 2:
        return f"tone at {_frequency(_peak_bin(moments[is_tonal].sum(0)))}"
    return f"noise around {_frequency(float(np.searchsorted(power.sum(0).cumsum(), totals.sum() / 2)))}"


def _peak_bin(power: np.ndarray) -> float:
    """Between bins: the centre of the main lobe."""
    bins = np.flatnonzero(np.abs(np.arange(BINS) - power.argmax()) <= 2)
    return float(np.average(bins, weights=power[bins]))


def _frequency(bin_number: float) -> str:
    hz = round(bin_number * _BIN_HZ, -1)
    return f"{hz / 1000:.1f} kHz" if hz >= 1000 else f"{hz:.0f} Hz"

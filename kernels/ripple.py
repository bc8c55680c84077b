"""The fine detail of each hop's spectrum, which mel bands blur: a motor's harmonics, and the resonances of a room."""

import numpy as np

from .jit import kernel
from .spectrum import BINS
from .timing import HOP_FRAMES

N_RIPPLES = 288  # bins from 75 Hz to 7.25 kHz; beyond them lie the edges of converters' filters
_FIRST, _REACH = 3, 2
_RANGE, _SILENCE, _LOUDEST = np.float32(1e-7), np.float32(1e-12), np.float32(1e12)


def ripples(power: np.ndarray) -> np.ndarray:
    """(n_hops * HOP_FRAMES, BINS) -> (n_hops, N_RIPPLES): how far each bin stands out from its neighbours, -1 to 1."""
    if len(power) % HOP_FRAMES or power.shape[1:] != (BINS,):
        raise ValueError(f"expected whole hops of {BINS} bins, got shape {power.shape}")
    sums = np.fmin(_hop_sums(power), _LOUDEST)
    sums += sums.sum(1, keepdims=True) * (_RANGE / BINS) + _SILENCE
    return _standing_out(np.log(sums, out=sums))


@kernel
def _hop_sums(power: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(power) // HOP_FRAMES, BINS), np.float32)
    for frame in range(len(power)):
        total, spectrum = sums[frame // HOP_FRAMES], power[frame]
        for i in range(BINS):
            total[i] += spectrum[i]
    return sums


@kernel(error_model="numpy")
def _standing_out(levels: np.ndarray) -> np.ndarray:
    out = np.empty((len(levels), N_RIPPLES), np.float32)
    for hop in range(len(levels)):
        for i in range(N_RIPPLES):
            around = np.float32(0)
            for k in range(2 * _REACH + 1):
                around += levels[hop, i + k + (_FIRST - _REACH)]
            excess = levels[hop, i + _FIRST] - around * np.float32(1 / (2 * _REACH + 1))
            out[hop, i] = excess / np.sqrt(1 + excess * excess)
    return out

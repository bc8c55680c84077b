"""Triangular mel filters, on Slaney's scale and of unit area, as librosa makes them."""

import numpy as np

from .jit import kernel
from .spectrum import BINS
from .timing import RATE

_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def _to_mel(hz: float) -> float:
    return hz / _KNEE_HZ * _KNEE_MEL if hz < _KNEE_HZ else _KNEE_MEL + np.log(hz / _KNEE_HZ) / _LOG_STEP


def _to_hz(mel: np.ndarray) -> np.ndarray:
    return np.where(mel < _KNEE_MEL, mel / _KNEE_MEL * _KNEE_HZ, _KNEE_HZ * np.exp((mel - _KNEE_MEL) * _LOG_STEP))


class MelBands:
    """Sums power spectra into bands. Each row's result is the same however many rows come with it."""

    def __init__(self, n_bands: int, low_hz: float = 0.0, high_hz: float = RATE / 2) -> None:
        edges = _to_hz(np.linspace(_to_mel(low_hz), _to_mel(high_hz), n_bands + 2))[:, None]
        left, centre, right = edges[:-2], edges[1:-1], edges[2:]
        hz = np.linspace(0, RATE / 2, BINS)
        triangles = np.minimum((hz - left) / (centre - left), (right - hz) / (right - centre)).clip(0)
        self.weights = (triangles * 2 / (right - left)).astype(np.float32)  # (n_bands, BINS)
        self._first = (self.weights > 0).argmax(1).astype(np.uint32)
        self._stop = self._first + (self.weights > 0).sum(1).astype(np.uint32)

    def __call__(self, power: np.ndarray) -> np.ndarray:
        """(n_frames, BINS) -> (n_frames, n_bands)."""
        if power.shape[1:] != (BINS,):
            raise ValueError(f"expected spectra of {BINS} bins, got shape {power.shape}")
        return _band_sums(power, self.weights, self._first, self._stop)


@kernel
def _band_sums(power: np.ndarray, weights: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    out = np.empty((len(power), len(weights)), np.float32)
    last = len(power) - 1
    for a in range(0, len(power), 4):  # four frames at a time, since each sum waits for its last term
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for band in range(len(weights)):
            sum_a = sum_b = sum_c = sum_d = np.float32(0)
            for i in range(first[band], stop[band]):
                weight = weights[band, i]
                sum_a, sum_b = sum_a + power[np.uint64(a), i] * weight, sum_b + power[np.uint64(b), i] * weight
                sum_c, sum_d = sum_c + power[np.uint64(c), i] * weight, sum_d + power[np.uint64(d), i] * weight
            out[a, band], out[b, band], out[c, band], out[d, band] = sum_a, sum_b, sum_c, sum_d
    return out

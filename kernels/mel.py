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
    for frame in range(len(power)):
        for band in range(len(weights)):
            total = np.float32(0)
            for i in range(first[band], stop[band]):
                total += power[frame, i] * weights[band, i]
            out[frame, band] = total
    return out

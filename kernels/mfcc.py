"""Mel-frequency cepstral coefficients with their first and second derivatives, as librosa defines them."""

import numpy as np

from .jit import kernel
from .mel import MelBands
from .products import row_products
from .spectrum import SpectrumStream
from .timing import RATE

N_MFCC = 20
REACH = 4  # frames on either side that a derivative looks at
_DECIBELS_PER_NEPER = 10 / np.log(10)

_LEAST_POWER = np.float32(1e-10)
_PIECE = 20 * RATE  # a long recording's spectra would not fit in the processor's cache
# Savitzky-Golay filters: the slope of the best line and the curvature of the best parabola.
_SLOPE, _CURVATURE = (
    (order * np.linalg.pinv(np.vander(np.arange(-REACH, REACH + 1), order + 1))[0]).astype(np.float32)
    for order in (1, 2)
)


def log_mel(power: np.ndarray, bands: MelBands) -> np.ndarray:
    """(n_frames, BINS) -> (n_frames, n_bands), the natural logarithm of each band's power."""
    return np.log(np.maximum(bands(power), _LEAST_POWER))


def _cosine_basis(n_bands: int, n_terms: int) -> np.ndarray:
    """(n_terms, n_bands), the first terms of the orthonormal DCT-II."""
    basis = np.cos(np.pi / n_bands * np.outer(np.arange(n_terms), np.arange(n_bands) + 0.5))
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)


class MfccStream:
    """Log-mel frames in; rows of 20 MFCC, 20 Δ and 20 ΔΔ out, REACH frames late.

    The derivatives take the first and last frames to go on for ever. `flush` gives the last rows.
    """

    def __init__(self, n_bands: int) -> None:
        self._basis = _cosine_basis(n_bands, N_MFCC) * np.float32(_DECIBELS_PER_NEPER)
        self.reset()

    def reset(self) -> None:
        self._tail = np.empty((0, N_MFCC), np.float32)

    def push(self, frames: np.ndarray) -> np.ndarray:
        """(n_frames, n_bands) -> (n_rows, 3 * N_MFCC)."""
        cepstra = row_products(frames, self._basis)
        if not len(self._tail):
            self._tail = cepstra[:1].repeat(REACH, axis=0)
        return self._differentiate(cepstra)

    def flush(self) -> np.ndarray:
        rows = self._differentiate(self._tail[-1:].repeat(REACH, axis=0))
        self.reset()
        return rows

    def _differentiate(self, cepstra: np.ndarray) -> np.ndarray:
        context = np.concatenate([self._tail, cepstra])
        self._tail = context[-2 * REACH :]
        return _with_derivatives(context, _SLOPE, _CURVATURE)


def mfcc_of_log_mel(frames: np.ndarray) -> np.ndarray:
    """(n_frames, n_bands) -> (n_frames, 3 * N_MFCC), exactly as a stream gives them."""
    stream = MfccStream(frames.shape[1])
    return np.concatenate([stream.push(frames), stream.flush()])


def mfcc(samples: np.ndarray, bands: MelBands) -> np.ndarray:
    """(n_samples,) at 16 kHz -> (n_frames, 3 * N_MFCC)."""
    spectra, stream = SpectrumStream(), MfccStream(len(bands.weights))
    pieces = (samples[first : first + _PIECE] for first in range(0, len(samples), _PIECE))
    rows = [stream.push(log_mel(spectra.push(piece), bands)) for piece in pieces]
    return np.concatenate([*rows, stream.flush()])


@kernel
def _with_derivatives(cepstra: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    out = np.empty((max(0, len(cepstra) - 2 * REACH), 3 * N_MFCC), np.float32)
    for t in range(len(out)):
        for i in range(N_MFCC):
            first = second = np.float32(0)
            for lag in range(2 * REACH + 1):
                first += slope[lag] * cepstra[t + lag, i]
                second += curvature[lag] * cepstra[t + lag, i]
            out[t, i], out[t, N_MFCC + i], out[t, 2 * N_MFCC + i] = cepstra[t + REACH, i], first, second
    return out

"""Filters for whole recordings. Enrolment and training use them; listening does not."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def _taper(size: int) -> np.ndarray:
    """Applied on the way in and on the way out, its squares add up to one at half overlap."""
    return np.sin(np.pi * np.arange(size) / size).astype(np.float32)


def stft(samples: np.ndarray, size: int) -> np.ndarray:
    """(n_samples,) -> complex (n_frames, size // 2 + 1); frame k is centred on sample k * size // 2."""
    hop = size // 2
    padded = np.pad(samples.astype(np.float32, copy=False), (hop, hop + -len(samples) % hop))
    return np.fft.rfft(sliding_window_view(padded, size)[::hop] * _taper(size), norm="ortho")


def istft(spectra: np.ndarray, n_samples: int) -> np.ndarray:
    frames = np.fft.irfft(spectra, norm="ortho")
    hop = frames.shape[1] // 2
    frames *= _taper(2 * hop)
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()[:n_samples]


def convolve(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    n = len(samples) + len(response) - 1
    step = 1 << max(0, n.bit_length() - 3)  # sizes of 4 to 8 steps have only small factors
    size = -(-n // step) * step
    first, second = (np.fft.rfft(x.astype(np.float32, copy=False), size, norm="ortho") for x in (samples, response))
    return np.fft.irfft(first * second, size, norm="ortho")[:n] * np.float32(np.sqrt(size))


def from_db(decibels: float | np.ndarray) -> np.ndarray:
    """Decibels -> a factor of amplitude."""
    return np.exp(np.asarray(decibels, np.float32) * np.float32(np.log(10) / 20))

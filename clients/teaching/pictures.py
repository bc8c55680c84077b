"""Spectrograms for people, so that no step of teaching needs hearing."""

import numpy as np

from ...audio.activity import mel_spectrogram
from ...kernels.timing import FRAME, RATE
from .pcm import Pcm, to_float

_LIVE_RANGE_DB = (-88.0, -22.0)
_LEAST_RANGE_DB = 30.0  # or an empty room's noise would be stretched to look like a sound
_MOST_RANGE_DB = 60.0
_PIECE_FRAMES = 30 * RATE // FRAME


def picture(pcm: Pcm, most_columns: int) -> np.ndarray:
    """(n_columns, n_bands) uint8, lowest band first, from black for the room to white for the loudest moment."""
    pcm = np.pad(pcm[:], (0, 2 * FRAME - len(pcm))) if len(pcm) < 2 * FRAME else pcm
    n_frames = len(pcm) // FRAME - 1
    n_columns = min(most_columns, n_frames)
    edges = np.arange(n_columns + 1) * n_frames // n_columns
    step = max(1, _PIECE_FRAMES * n_columns // n_frames)  # columns at a time, which bounds the memory
    pieces = []
    for first in range(0, n_columns, step):
        frames = edges[first : first + step + 1]
        decibels = _decibels(to_float(pcm[frames[0] * FRAME : (frames[-1] + 1) * FRAME]))
        pieces.append(np.maximum.reduceat(decibels, frames[:-1] - frames[0]))
    columns = np.concatenate(pieces)
    darkest = max(float(np.quantile(columns, 0.1)), float(columns.max()) - _MOST_RANGE_DB)
    return _shades(columns, darkest, max(float(columns.max()), darkest + _LEAST_RANGE_DB))


def live_picture(samples: np.ndarray, frames_per_column: int) -> np.ndarray:
    """As `picture`, but of floats and on a fixed scale, so that pieces join. The first FRAME samples only lead in."""
    decibels = _decibels(samples)
    n_columns = len(decibels) // frames_per_column
    columns = decibels[: n_columns * frames_per_column].reshape(n_columns, frames_per_column, decibels.shape[1])
    return _shades(columns.mean(1), *_LIVE_RANGE_DB)


def _decibels(samples: np.ndarray) -> np.ndarray:
    return 10 * np.log10(mel_spectrogram(samples)[1:] + 1e-12)


def _shades(decibels: np.ndarray, darkest: float, brightest: float) -> np.ndarray:
    return np.interp(decibels, (darkest, brightest), (0, 255)).astype(np.uint8)

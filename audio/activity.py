"""The detector of sound activity in recordings: band power against a background, with hysteresis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..kernels import bands as mel
from ..kernels.bands import N_BANDS
from ..kernels.spectrum import WINDOW, SpectrumStream
from ..kernels.timing import FRAME, HOP_FRAMES, RATE

Span = tuple[int, int]  # start and stop

LONGEST_PAUSE_S = 1.8  # a longer one separates two sounds

_FULL_SCALE_POWER = WINDOW**2 * 3 / 16  # of one frame's spectrum, for samples of RMS 1
_PIECE_FRAMES = 500
_PEAK, _EDGE = 0.9, 0.55  # salience that steady noise does not reach, and down to which a sound's edges are followed
_FLOOR_HOPS = 42  # 10 s: a sound that lasts longer becomes part of the background
_FLOOR_BIAS = 1.7  # a minimum lies this far below the mean
_FAINT_END = 1 / 40  # of the energy of a sound's strongest burst
_TINY_POWER = 1e-16  # far under 24-bit noise; it keeps digital silence from dividing by zero


def mel_spectrogram(samples: np.ndarray) -> np.ndarray:
    """(n_samples,) -> (n_frames, N_BANDS). A frame's bands add up to about its mean square."""
    stream, bands = SpectrumStream(), np.empty((len(samples) // FRAME, N_BANDS), np.float32)
    for first in range(0, len(bands), _PIECE_FRAMES):  # which bounds the memory for spectra
        power = stream.push(samples[first * FRAME : (first + _PIECE_FRAMES) * FRAME])
        bands[first : first + _PIECE_FRAMES] = mel.band_power(power) / _FULL_SCALE_POWER
    return bands


def smoothed(values: np.ndarray, width: int) -> np.ndarray:
    """The mean of `width` rows around each; `width` is odd."""
    padded = values[np.arange(-(width // 2), len(values) + width // 2).clip(0, len(values) - 1)]
    return sum((padded[k : k + len(values)] for k in range(1, width)), padded[: len(values)]) / np.float32(width)


def hysteresis(scores: np.ndarray, edge: float, peak: float) -> list[Span]:
    """The runs above `edge` that also pass `peak`."""
    runs = np.flatnonzero(np.diff(scores > edge, prepend=False, append=False)).reshape(-1, 2)
    return [(first, stop) for first, stop in runs.tolist() if scores[first:stop].max() > peak]


def grouped(bursts: list[Span], per_second: float) -> list[list[Span]]:
    """Bursts, in order -> those of each sound. They are counted in units of which `per_second` make a second."""
    groups: list[list[Span]] = []
    for burst in bursts:
        if not groups or burst[0] - groups[-1][-1][1] > LONGEST_PAUSE_S * per_second:
            groups.append([])
        groups[-1].append(burst)
    return groups


def detect(bands: np.ndarray, background: np.ndarray) -> list[Span]:
    """The frames of each sound that rises above the background, as a wide burst or as a narrow tone.

    bands : (n_frames, N_BANDS) power, not empty
    background : mean power, (N_BANDS,) or the shape of `bands`
    """
    heights = np.log((1 + bands / (background + _TINY_POWER)) / 2)
    wide = heights.reshape(len(bands), 4, -1).mean(2).max(1)
    narrow = smoothed(heights, 5)[:, 2:].max(1)  # the lowest two bands swing too much by themselves
    bursts = hysteresis(np.maximum(1.3 * wide, narrow - 0.5), _EDGE, _PEAK)
    added = (bands - 2 * background).clip(0).sum(1)
    return [_without_faint_ends(group, added) for group in grouped(bursts, RATE / FRAME)]


def _without_faint_ends(bursts: list[Span], added: np.ndarray) -> Span:
    """A ticking clock would otherwise prolong every sound."""
    energies = np.array([added[first:stop].sum() for first, stop in bursts])
    strong = np.flatnonzero(energies >= energies.max() * _FAINT_END)
    return bursts[strong[0]][0], bursts[strong[-1]][1]


def running_minimum(values: np.ndarray, length: int) -> np.ndarray:
    """The least of each row and the `length - 1` before it."""
    padded = values[np.arange(1 - length, len(values)).clip(0)]
    return sliding_window_view(padded, length, 0).min(-1)


def find_sounds(samples: np.ndarray) -> list[Span]:
    """The samples of every distinct sound, in audio whose background may change (minimum statistics)."""
    bands = mel_spectrogram(samples)
    if not (n_hops := len(bands) // HOP_FRAMES):
        return []
    bands = bands[: n_hops * HOP_FRAMES]
    levels = bands.reshape(n_hops, HOP_FRAMES, N_BANDS).mean(1)
    # A floor from each side: one alone would take a lasting change of the background for a sound.
    before, after = running_minimum(levels, _FLOOR_HOPS), running_minimum(levels[::-1], _FLOOR_HOPS)[::-1]
    hops = np.arange(n_hops)[:, None]
    has_both = (hops >= _FLOOR_HOPS) & (hops < n_hops - _FLOOR_HOPS)
    floors = np.where(has_both, np.maximum(before, after), np.minimum(before, after))
    sounds = detect(bands, _FLOOR_BIAS * np.repeat(floors, HOP_FRAMES, 0))
    return [(max(0, (first - 2) * FRAME), min(len(samples), (stop + 3) * FRAME)) for first, stop in sounds]

"""From spectra to one row of features a hop. Only the level depends on the gain."""

from typing import NamedTuple

import numpy as np

from ...kernels.mel import MelBands
from ...kernels.mfcc import N_MFCC, REACH, MfccStream
from ...kernels.ripple import N_RIPPLES, ripples
from ...kernels.spectrum import BINS, SpectrumStream
from ...kernels.texture import TextureStream, n_measures
from ...kernels.timing import FRAME, HOP, HOP_FRAMES

N_BANDS = 45
MFCC_FRAMES = 3  # of each hop. The derivatives span nine frames, so the frames between add little
MFCC_DIMS = 3 * N_MFCC

# The columns of a row. Those of an example go on with its embedding.
LEVEL_DB = 0
TEXTURE = slice(1, 1 + n_measures(N_BANDS))
RIPPLES = slice(TEXTURE.stop, TEXTURE.stop + N_RIPPLES)
MFCC = slice(RIPPLES.stop, RIPPLES.stop + MFCC_FRAMES * MFCC_DIMS)
EMBEDDING = slice(MFCC.stop, None)

_BANDS = MelBands(N_BANDS)
_RANGE = np.float32(1e-6)  # 60 dB below the mean band lies only the noise of a converter or codec
_SILENCE = np.float32(1e-11)  # under the rounding noise of 16 bits
_LOUDEST = np.float32(1e12)  # one NaN or infinity would stay in a filter for ever
_PIECE = 50 * HOP


class Hops(NamedTuple):
    features: np.ndarray  # (n_heard, n_features)
    audio: np.ndarray  # (n_heard, HOP), with its gaps concealed
    power: np.ndarray  # (n_heard, HOP_FRAMES, BINS), likewise
    heard: np.ndarray  # (n_hops,): which hops those are


class FeatureStream:
    """Digital silence is missing data: a hop that is mostly silent gives no row, and shorter gaps are concealed."""

    def __init__(self) -> None:
        self._texture, self._mfcc = TextureStream(N_BANDS), MfccStream(N_BANDS)
        self._started = False

    def push(self, samples: np.ndarray, power: np.ndarray) -> Hops:
        """Whole hops of samples, and their spectra, (n_hops * HOP_FRAMES, BINS)."""
        bands = np.fmin(_BANDS(power), _LOUDEST)
        totals = bands.sum(1)
        heard = np.ones(len(power) // HOP_FRAMES, bool)
        if (silent := totals < _SILENCE * N_BANDS).any():
            frames, heard = _conceal(silent.reshape(-1, HOP_FRAMES))
            samples = samples.reshape(-1, FRAME)[frames]
            power, bands, totals = power[frames], bands[frames], totals[frames]
        rows = np.empty((len(power) // HOP_FRAMES, MFCC.stop), np.float32)
        if len(rows):
            bands += totals[:, None] * (_RANGE / N_BANDS) + _SILENCE
            self._measure(np.log(bands, out=bands), rows)
            rows[:, RIPPLES] = ripples(power)
        return Hops(rows, samples.reshape(-1, HOP), power.reshape(-1, HOP_FRAMES, BINS), heard)

    def _measure(self, log_mel: np.ndarray, rows: np.ndarray) -> None:
        """Fills all of `rows` but the ripples."""
        if not self._started:
            log_mel[0] = log_mel[1]  # the first window is half silence, and its edge is a click
            self._mfcc.push(log_mel[:REACH])  # from here on, every frame gives a row
            self._started = True
        texture = self._texture.push(log_mel)
        levels = texture[:, :N_BANDS].mean(1, keepdims=True)
        texture[:, :N_BANDS] -= levels
        rows[:, LEVEL_DB], rows[:, TEXTURE] = levels[:, 0] * np.float32(10 / np.log(10)), texture
        step = HOP_FRAMES // MFCC_FRAMES
        cepstra = self._mfcc.push(log_mel)[step - 1 :: step].reshape(len(rows), MFCC_FRAMES, MFCC_DIMS)
        cepstra[:, :, 0] -= rows[:, LEVEL_DB, None] * np.float32(np.sqrt(N_BANDS))
        rows[:, MFCC] = cepstra.reshape(len(rows), -1)


def _conceal(silent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n_hops, HOP_FRAMES) -> the frames to use, and which hops are kept. A hop's good frames repeat to fill it."""
    bad = silent.copy()  # windows overlap, so a silent frame's neighbours are partly silent
    bad[:, 1:] |= silent[:, :-1]
    bad[:, :-1] |= silent[:, 1:]
    n_good = HOP_FRAMES - bad.sum(1)
    kept = np.flatnonzero(heard := n_good >= HOP_FRAMES // 2)[:, None]
    good_first = bad.argsort(1, stable=True)
    return (kept * HOP_FRAMES + good_first[kept, np.arange(HOP_FRAMES) % n_good[kept]]).ravel(), heard


def hops_of(samples: np.ndarray) -> Hops:
    """Of a recording at 16 kHz, exactly as a stream gives them."""
    spectra, stream = SpectrumStream(), FeatureStream()
    samples = samples[: len(samples) // HOP * HOP].astype(np.float32, copy=False)
    pieces = np.split(samples, range(_PIECE, len(samples), _PIECE))
    return Hops(*map(np.concatenate, zip(*(stream.push(piece, spectra.push(piece)) for piece in pieces), strict=True)))

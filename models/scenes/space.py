"""From spectra to directions: unit vectors, one a hop, that vary little within a scene and much between scenes."""

from dataclasses import dataclass

import numpy as np

from ...kernels.mel import MelBands
from ...kernels.products import row_products
from ...kernels.ripple import ripples
from ...kernels.spectrum import SpectrumStream
from ...kernels.texture import TextureStream
from ...kernels.timing import HOP

N_BANDS = 45
_BANDS = MelBands(N_BANDS)
_RANGE = np.float32(1e-6)  # 60 dB below the mean band lies only the noise of a converter or codec
_SILENCE = np.float32(1e-11)  # under the rounding noise of 16 bits
_LOUDEST = np.float32(1e12)
_PIECE = 50 * HOP


def band_levels(power: np.ndarray) -> np.ndarray:
    """(n_frames, BINS) -> (n_frames, N_BANDS), log-mel. Always finite: one NaN would stay in a filter for ever."""
    bands = np.fmin(_BANDS(power), _LOUDEST)
    bands += bands.sum(1, keepdims=True) * (_RANGE / N_BANDS) + _SILENCE
    return np.log(bands, out=bands)


class FeatureStream:
    """Gives one row a hop: its texture, then its ripples."""

    def __init__(self) -> None:
        self._texture = TextureStream(N_BANDS)

    def push(self, power: np.ndarray) -> np.ndarray:
        """(n_hops * HOP_FRAMES, BINS) -> (n_hops, n_features)."""
        return np.concatenate([self._texture.push(band_levels(power)), ripples(power)], 1)


def features_of(samples: np.ndarray) -> np.ndarray:
    """(n_samples,) at 16 kHz -> (n_hops, n_features), exactly as a stream gives them."""
    spectra, stream = SpectrumStream(), FeatureStream()
    samples = samples[: len(samples) // HOP * HOP]
    pieces = np.split(samples, range(_PIECE, len(samples), _PIECE))
    return np.concatenate([stream.push(spectra.push(piece)) for piece in pieces])


def is_silent(features: np.ndarray) -> np.ndarray:
    """(n_hops, n_features) -> (n_hops,), true for digital silence."""
    return features[:, :N_BANDS].max(1) < np.log(2 * _SILENCE)


def loudness(features: np.ndarray) -> np.ndarray:
    """(n_hops, n_features) -> (n_hops,), the mean band's level in decibels."""
    return features[:, :N_BANDS].mean(1) * np.float32(10 / np.log(10))


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(-1) + 1e-12)


@dataclass(frozen=True)
class Space:
    centre: np.ndarray  # (n_measures,), of textures
    basis: np.ndarray  # (n_dims, n_measures)

    def place(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each hop's direction, (n_hops, n_dims), the logarithm of its distance from the centre, and its ripples.

        No hop outweighs another, however loud or strange. Features that come from mel bands alone have no ripples.
        """
        points = row_products(features[:, : len(self.centre)] - self.centre, self.basis)
        radii = lengths(points)
        return points / radii[:, None], np.log(radii), features[:, len(self.centre) :]

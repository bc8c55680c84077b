"""Cutting a stream into the windows that a model takes.

After a `push`, each gives the window that ends with any of its ticks, or with tick -1, the one before them.
"""

import numpy as np

from ....kernels.bands import N_BANDS
from ....kernels.feature_maps import N_MAPS, feature_maps
from ....kernels.jit import kernel
from ....kernels.mel import MelBands
from ....kernels.timing import HOP, HOP_FRAMES, TICK, TICK_HOPS
from .front_end import Features, Tail
from .manifest import Manifest
from .runtime import Model

CONTEXT_FRAMES = 6  # earlier frames that a stem sees before a hop's own
_TICK_FRAMES = TICK_HOPS * HOP_FRAMES


class WaveformWindows:
    def __init__(self, length: int) -> None:
        self._length, self._tail = length, Tail(length)

    def push(self, features: Features) -> None:
        self._samples = self._tail.push(features.samples)

    def at(self, ticks: np.ndarray) -> np.ndarray:
        return np.array([self._samples[first : first + self._length] for first in ((ticks + 1) * TICK).tolist()])


class LogMelWindows:
    def __init__(self, manifest: Manifest) -> None:
        self._mel, self._frames = MelBands(manifest.n_bands), np.arange(manifest.window_frames)
        self._tail = Tail(manifest.window_frames, (manifest.n_bands,))

    def push(self, features: Features) -> None:
        self._bands = self._tail.push(self._mel(features.power))

    def at(self, ticks: np.ndarray) -> np.ndarray:
        return np.log(self._bands[(ticks[:, None] + 1) * _TICK_FRAMES + self._frames] + np.float32(1e-10))


class TokenWindows:
    """Runs the stem once for each hop, and only when a wanted window first includes it."""

    def __init__(self, manifest: Manifest, stem: Model, silence: np.ndarray) -> None:
        """`silence` is what the stem makes of an empty hop."""
        self._stem, self._span = stem, np.arange(manifest.window_samples // HOP)
        self._is_contrast, self._peaks = manifest.input == "contrast", np.zeros(2, np.float32)
        self._maps = np.zeros((n_maps(manifest), len(self._span) * HOP_FRAMES + CONTEXT_FRAMES, N_BANDS), np.float32)
        self._tokens, self._known = silence.repeat(len(self._span), 0), np.ones(len(self._span), np.bool_)

    def push(self, features: Features) -> None:
        floors = features.long_floors if self._is_contrast else features.short_floors
        maps, old = feature_maps(features.bands, floors, self._peaks), len(self._known) - len(self._span)
        self._maps = np.concatenate([self._maps[:, old * HOP_FRAMES :], maps[: len(self._maps)]], 1)
        unknown = np.empty((len(floors), *self._tokens.shape[1:]), np.float32)
        self._tokens = np.concatenate([self._tokens[old:], unknown])
        self._known = np.concatenate([self._known[old:], np.zeros(len(floors), np.bool_)])

    def at(self, ticks: np.ndarray) -> np.ndarray:
        hops, before = (ticks[:, None] + 1) * TICK_HOPS + self._span, self._known.copy()
        self._known[hops] = True
        if len(missing := (self._known ^ before).nonzero()[0]):
            self._tokens[missing] = self._stem(_hop_maps(self._maps, missing))
        return self._tokens[hops]


@kernel
def _hop_maps(maps: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """(n_maps, n_frames, N_BANDS) -> a stem's input for each of these hops. NumPy would copy it twice."""
    size = (CONTEXT_FRAMES + HOP_FRAMES) * N_BANDS
    out = np.empty((len(hops), len(maps), CONTEXT_FRAMES + HOP_FRAMES, N_BANDS), np.float32)
    for k in range(len(hops)):
        for j in range(len(maps)):
            source, target = maps[j, hops[k] * HOP_FRAMES :].reshape(-1), out[k, j].reshape(-1)
            for i in range(size):
                target[i] = source[i]
    return out


def n_maps(manifest: Manifest) -> int:
    return 2 if manifest.input == "contrast" else N_MAPS

"""Cutting a stream into the windows that a model takes. Each gives one window for every wanted hop."""

import numpy as np

from ...kernels.mel import MelBands
from ...kernels.products import unit_rows
from ...kernels.timing import HOP, HOP_FRAMES
from .hearing import N_BANDS, Heard, Tail
from .manifest import Manifest
from .runtime import Model

CONTEXT_FRAMES = 6  # earlier frames that a stem sees before a hop's own
_WINDOW_RMS = 0.05


class WaveformWindows:
    def __init__(self, manifest: Manifest) -> None:
        self._length = manifest.window_samples
        self._tail = Tail(self._length - HOP)

    def push(self, heard: Heard, wanted: np.ndarray) -> np.ndarray:
        samples = self._tail.push(heard.samples)
        windows = np.lib.stride_tricks.sliding_window_view(samples, self._length)[::HOP][wanted]
        # At one level, so that neither the microphone's gain nor the distance changes the embedding.
        return unit_rows(windows - windows.mean(1, keepdims=True)) * np.float32(_WINDOW_RMS * self._length**0.5)


class LogMelWindows:
    def __init__(self, manifest: Manifest) -> None:
        self._mel, self._frames = MelBands(manifest.n_bands), np.arange(manifest.window_frames)
        self._tail = Tail(manifest.window_frames - HOP_FRAMES, (manifest.n_bands,))

    def push(self, heard: Heard, wanted: np.ndarray) -> np.ndarray:
        bands = self._tail.push(self._mel(heard.power))
        return np.log(bands[wanted[:, None] * HOP_FRAMES + self._frames] + np.float32(1e-10))


class TokenWindows:
    """Runs the stem once for each hop, and only when a wanted window first includes it."""

    def __init__(self, manifest: Manifest, stem: Model, silence: np.ndarray) -> None:
        """`silence` is what the stem makes of an empty hop."""
        self._stem, self._span = stem, np.arange(manifest.window_samples // HOP)
        self._frames = np.arange(CONTEXT_FRAMES + HOP_FRAMES)
        self._earlier = len(self._span) - 1
        self._pictures = np.zeros((2, self._earlier * HOP_FRAMES + CONTEXT_FRAMES, N_BANDS), np.float32)
        self._tokens = silence.repeat(self._earlier, 0)
        self._known = np.ones(self._earlier, np.bool_)

    def push(self, heard: Heard, wanted: np.ndarray) -> np.ndarray:
        n_hops = len(heard.levels)
        pictures = np.concatenate([self._pictures, heard.pictures], 1)
        tokens = np.concatenate([self._tokens, np.empty((n_hops, *self._tokens.shape[1:]), np.float32)])
        known = np.concatenate([self._known, np.zeros(n_hops, np.bool_)])
        hops = wanted[:, None] + self._span
        if len(wanted):
            needed = known.copy()
            needed[hops] = True
            missing = (needed ^ known).nonzero()[0]
            tokens[missing] = self._stem(pictures[:, missing[:, None] * HOP_FRAMES + self._frames].swapaxes(0, 1))
            known = needed
        self._pictures, self._tokens, self._known = pictures[:, n_hops * HOP_FRAMES :], tokens[n_hops:], known[n_hops:]
        return tokens[hops]

"""An encoder turns the recent audio into an embedding."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ....errors import ConfigError
from ....kernels.bands import N_BANDS
from ....kernels.products import row_products, unit_rows
from ....kernels.spectrum import power_spectrum
from ....kernels.timing import HOP_FRAMES, TICK
from .bank import read_arrays
from .front_end import Features, FrontEnd
from .manifest import BANK, REMAKE, WHITENING, read_manifest
from .runtime import Model, open_model
from .windows import CONTEXT_FRAMES, LogMelWindows, TokenWindows, WaveformWindows, n_maps
from .yamnet import at_window_level

_BUILTIN_BATCH = 16  # keeps activations in the processor's cache


class Encoder:
    """A folder with a model, which is opened on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        # A model may do its own whitening, as the built-in one does.
        self._whitening = read_arrays(folder / WHITENING, "mean", "axes") if (folder / WHITENING).exists() else None

    @cached_property
    def _model(self) -> Model:
        return open_model(self.folder / self.manifest.model, _BUILTIN_BATCH if self.manifest.stem else 1)

    @cached_property
    def _stem(self) -> Model:
        return open_model(self.folder / self.manifest.stem, _BUILTIN_BATCH)

    @cached_property
    def _silence(self) -> np.ndarray:
        return self._stem(np.zeros((1, n_maps(self.manifest), CONTEXT_FRAMES + HOP_FRAMES, N_BANDS), np.float32))

    def windows(self) -> WaveformWindows | LogMelWindows | TokenWindows:
        if self.manifest.input == "waveform":
            return WaveformWindows(self.manifest.window_samples)
        if self.manifest.input == "log_mel":
            return LogMelWindows(self.manifest)
        return TokenWindows(self.manifest, self._stem, self._silence)

    def embed(self, windows: np.ndarray) -> list[np.ndarray]:
        """One or two views, in rows of unit length."""
        embeddings = self._model(at_window_level(windows) if self.manifest.input == "waveform" else windows)
        if self._whitening:
            mean, axes = self._whitening
            embeddings = row_products(unit_rows(embeddings) - mean, axes)
        split = self.manifest.split
        return [unit_rows(view) for view in ((embeddings[:, :split], embeddings[:, split:]) if split else [embeddings])]

    @cached_property
    def widths(self) -> list[int]:
        """Of its views."""
        silence = np.zeros(TICK, np.float32)
        try:
            stream = EncoderStream(self)
            stream.push(FrontEnd().push(silence, power_spectrum(silence)))
            return [view.shape[1] for view in stream.at(np.zeros(1, np.int64))]
        except ConfigError:
            raise
        except Exception as error:  # onnxruntime's errors share no base class
            raise ConfigError(f"encoders: the files in {self.folder} do not fit together: {error}. {REMAKE}") from error

    def read_bank(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Each view's bytes, and the sound that each row is from."""
        embeddings, sounds = read_arrays(self.folder / BANK, "embeddings", "sounds")
        if embeddings.shape[1] != sum(self.widths):
            raise ConfigError(f"encoders: {self.folder / BANK} was made for another model. {REMAKE}")
        return np.split(embeddings, np.cumsum(self.widths[:-1], dtype=int), 1), sounds


class EncoderStream:
    """One encoder on one stream. One whose hop is two ticks gives the same embedding for both."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._windows = encoder, encoder.windows()
        self._stride, self._first, self._count = encoder.manifest.hop_samples // TICK, 0, 0
        self._latest: tuple[int, list[np.ndarray]] = (-1, [])

    def push(self, features: Features) -> None:
        self._windows.push(features)
        self._first, self._count = self._count, self._count + len(features.awake)

    def at(self, ticks: np.ndarray) -> list[np.ndarray]:
        """The views at these ticks of the last push, of which there is at least one."""
        if self._stride == 1:
            return self._encoder.embed(self._windows.at(ticks))
        held = []
        for due in ((ticks + self._first) // self._stride * self._stride).tolist():
            if due != self._latest[0]:
                self._latest = due, self._encoder.embed(self._windows.at(np.array([due - self._first])))
            held.append(self._latest[1])
        return [np.concatenate(view) for view in zip(*held, strict=True)]

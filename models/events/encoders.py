"""Encoders turn the recent audio into an embedding at each hop in which something is heard."""

import hashlib
import zipfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ...errors import ConfigError
from ...kernels.products import row_products, unit_rows
from ...kernels.spectrum import SpectrumStream
from ...kernels.timing import HOP, HOP_FRAMES, TICK
from .hearing import N_BANDS, Heard, Hearing
from .manifest import BANK, BUILTIN, MANIFEST, REMAKE, WHITENING, read_manifest
from .runtime import Model, open_model
from .windows import CONTEXT_FRAMES, LogMelWindows, TokenWindows, WaveformWindows

BANK_STEPS = 63  # a bank stores 1 as this byte
_HOPS_AT_ONCE = 64
_BUILTIN_BATCH = 16  # keeps activations in the processor's cache


def _read_arrays(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path) as arrays:
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ConfigError(f"encoders: cannot read {path}: {error}. {REMAKE}") from error


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        # A model may do its own whitening, as the built-in one does.
        self._whitening = _read_arrays(folder / WHITENING, "mean", "axes") if (folder / WHITENING).exists() else None

    @cached_property
    def _model(self) -> Model:
        return open_model(self.folder / self.manifest.model, _BUILTIN_BATCH if self.manifest.stem else 1)

    @cached_property
    def _stem(self) -> Model:
        return open_model(self.folder / self.manifest.stem, _BUILTIN_BATCH)

    @cached_property
    def _silence(self) -> np.ndarray:
        return self._stem(np.zeros((1, 2, CONTEXT_FRAMES + HOP_FRAMES, N_BANDS), np.float32))

    def windows(self) -> WaveformWindows | LogMelWindows | TokenWindows:
        if self.manifest.input == "contrast":
            return TokenWindows(self.manifest, self._stem, self._silence)
        return (WaveformWindows if self.manifest.input == "waveform" else LogMelWindows)(self.manifest)

    def embed(self, windows: np.ndarray) -> np.ndarray:
        embeddings = self._model(windows)
        if self._whitening:
            mean, axes = self._whitening
            embeddings = row_products(unit_rows(embeddings) - mean, axes)
        return embeddings

    @cached_property
    def width(self) -> int:
        heard, _ = next(_hear(np.zeros(HOP, np.float32)))
        try:
            return self.embed(self.windows().push(heard, np.zeros(1, np.int64))).shape[1]
        except ConfigError:
            raise
        except Exception as error:  # onnxruntime's errors share no base class
            raise ConfigError(f"encoders: the files in {self.folder} do not fit together: {error}. {REMAKE}") from error

    @cached_property
    def bank(self) -> tuple[np.ndarray, np.ndarray]:
        """Features of sounds that must not fire, and the first row of each sound. Only enrolment reads it."""
        embeddings, pitches, sounds = _read_arrays(self.folder / BANK, "embeddings", "pitches", "sounds")
        if embeddings.shape[1] != self.width:
            raise ConfigError(f"encoders: {self.folder / BANK} was made for another model. {REMAKE}")
        rows = np.concatenate([embeddings, pitches], 1, dtype=np.float32)
        own = rows[:, : self.width]  # scaled in place: the bank is most of enrolment's memory
        own /= np.sqrt(np.einsum("ij,ij->i", own, own) + 1e-12)[:, None]
        rows[:, self.width :] /= BANK_STEPS
        return rows, np.flatnonzero(np.diff(sounds, prepend=-1))


class EncoderStream:
    """One encoder on one stream. Between its own hops, its last embedding stands."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._windows = encoder, encoder.windows()
        self._stride = encoder.manifest.hop_samples // HOP
        self._last = np.zeros((1, encoder.width), np.float32)
        self._next_due = 0  # in hops from the start of the next push

    def push(self, heard: Heard) -> np.ndarray:
        """(len(heard.awake), width), of unit length."""
        due, which = [], []  # the hops to embed, and the embedding that stands at each awake hop
        for hop in heard.awake.tolist():
            if hop >= self._next_due:
                due.append(hop)
                self._next_due = hop + self._stride
            which.append(len(due))
        self._next_due -= len(heard.levels)
        windows, embeddings = self._windows.push(heard, np.array(due, np.int64)), self._last
        if due:
            embeddings = np.concatenate([embeddings, unit_rows(self._encoder.embed(windows))])
            self._last = embeddings[-1:]
        return embeddings[which]


class Encoders:
    """The config's encoders. A row of features is each one's unit embedding, the pitch profile and the bustle."""

    def __init__(self, specs: Sequence[str | Path]) -> None:
        self.members = [Encoder(BUILTIN if spec == "builtin" else Path(spec)) for spec in specs]

    @cached_property
    def edges(self) -> np.ndarray:
        """Where each member's columns start, and then where the pitch profile's do."""
        return np.cumsum([0, *(member.width for member in self.members)])

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for member in self.members:
            for name in (MANIFEST, member.manifest.model, member.manifest.stem, WHITENING, BANK):
                if (member.folder / name).is_file():
                    with (member.folder / name).open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def streams(self) -> list[EncoderStream]:
        return [EncoderStream(member) for member in self.members]

    def describe(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A whole recording -> the hops in which something is heard, and their features."""
        streams = self.streams()
        parts = [(first + heard.awake, features(heard, streams)) for heard, first in _hear(samples)]
        hops, rows = zip(*parts, strict=True)
        return np.concatenate(hops), np.concatenate(rows)

    def embed_clip(self, samples: np.ndarray) -> np.ndarray:
        """One embedding for a clip that starts and ends in silence: the mean over the hops that hold its sound."""
        _, rows = self.describe(np.pad(samples, (HOP, TICK)))
        return rows[:, : self.edges[-1]].sum(0) / max(1, len(rows))


def features(heard: Heard, streams: Sequence[EncoderStream]) -> np.ndarray:
    """(len(heard.awake), n_features)."""
    return np.concatenate([*(stream.push(heard) for stream in streams), heard.pitches, heard.bustle], 1)


def _hear(samples: np.ndarray) -> Iterator[tuple[Heard, int]]:
    """A recording in pieces, each with the number of its first hop."""
    spectrum, hearing = SpectrumStream(), Hearing()
    for start in range(0, max(1, len(samples)), _HOPS_AT_ONCE * HOP):
        piece = samples[start : start + _HOPS_AT_ONCE * HOP].astype(np.float32, copy=False)
        piece = np.pad(piece, (0, -len(piece) % HOP if len(piece) else HOP))
        yield hearing.push(piece, spectrum.push(piece)), start // HOP

"""Google's YAMNet, read at its middle layers, its embedding and its labels."""

import hashlib
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....kernels.jit import kernel
from ....kernels.products import unit_rows
from ....kernels.spectrum import tapered_frames
from .tflite import Entry, open_tflite

URL = (
    "https://storage.googleapis.com/mediapipe-assets/yamnet_audio_classifier_with_metadata.tflite"
    "?generation=1661875980774466"
)
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
WINDOW = 15_600
MIDDLE_WIDTH, EMBEDDING_WIDTH, N_LABELS = 1280, 1024, 521

# In the file with that hash: layer11, layer17, the pooled embedding and the logits.
_TENSORS = 65, 83, 115, 118
# Its magnitude spectra, which take the file longer than its whole network, and NumPy a fifth of that.
_SPECTRA = Entry(tensor=21, operator=10)
_N_FRAMES, _FRAME, _FFT_SIZE = 96, 160, 512
_TAPER = (np.pad(np.hanning(401)[:-1], (0, _FFT_SIZE - 400)) * _FFT_SIZE).astype(np.float32)  # undoes norm="forward"
_WINDOW_RMS = 0.05


class Activations(NamedTuple):
    middle: np.ndarray  # (n_windows, MIDDLE_WIDTH)
    embedding: np.ndarray  # (n_windows, EMBEDDING_WIDTH)
    logits: np.ndarray  # (n_windows, N_LABELS)


def is_intact(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == SHA256
    except OSError:
        return False


def at_window_level(windows: np.ndarray) -> np.ndarray:
    """(n_windows, n_samples) at one level, so that neither the microphone's gain nor the distance counts."""
    centred = windows - windows.mean(1, keepdims=True)
    return unit_rows(centred) * np.float32(_WINDOW_RMS * windows.shape[1] ** 0.5)


class Yamnet:
    """The file must be intact."""

    def __init__(self, path: Path) -> None:
        self._interpreter = open_tflite(path.read_bytes(), _TENSORS, _SPECTRA)
        self._logit_scale, self._logit_zero = self._interpreter.get_output_details()[-1]["quantization"]
        self._lock = threading.Lock()  # an interpreter serves one thread at a time

    def __call__(self, windows: np.ndarray) -> Activations:
        """(n_windows, WINDOW) at any level. Activations are square-rooted, since most of them are small."""
        rows = np.empty((len(windows), MIDDLE_WIDTH + EMBEDDING_WIDTH + N_LABELS), np.float32)
        padded = np.zeros((_N_FRAMES - 1) * _FRAME + _FFT_SIZE, np.float32)
        for window, row in zip(at_window_level(windows), rows, strict=True):
            padded[:WINDOW] = window
            spectra = np.fft.rfft(tapered_frames(padded, _TAPER, _FRAME, _N_FRAMES), norm="forward")
            with self._lock:
                self._interpreter.set_tensor(_SPECTRA.tensor, np.abs(spectra))
                self._interpreter.invoke()
                early, late, embedding, logits = (self._interpreter.get_tensor(index)[0] for index in _TENSORS)
            np.concatenate([_pooled(early)[0], *_pooled(late), embedding[0, 0], logits], out=row)
        features = np.sqrt(rows[:, :-N_LABELS] + np.float32(128))
        logits = (rows[:, -N_LABELS:] - np.float32(self._logit_zero)) * np.float32(self._logit_scale)
        return Activations(features[:, :MIDDLE_WIDTH], features[:, MIDDLE_WIDTH:], logits)


@kernel(error_model="numpy")
def _pooled(layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n_times, n_frequencies, n_channels) -> the mean over frequency at its peak in time, and its overall mean."""
    n_times, n_frequencies, n_channels = layer.shape
    peaks, means = np.full(n_channels, -np.inf, np.float32), np.zeros(n_channels, np.float32)
    sums = np.zeros(n_channels, np.float32)
    for time in range(n_times):
        for frequency in range(n_frequencies):
            for k in range(n_channels):
                sums[k] += layer[time, frequency, k]
        for k in range(n_channels):
            peaks[k] = max(peaks[k], sums[k] / np.float32(n_frequencies))
            means[k] += sums[k] / np.float32(n_frequencies * n_times)
            sums[k] = 0
    return peaks, means

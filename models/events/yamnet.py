"""Google's YAMNet, read at its middle layers, its embedding and its labels."""

import hashlib
import os
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...kernels.products import unit_rows

URL = (
    "https://storage.googleapis.com/mediapipe-assets/yamnet_audio_classifier_with_metadata.tflite"
    "?generation=1661875980774466"
)
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
WINDOW = 15_600
MIDDLE_WIDTH, EMBEDDING_WIDTH, N_LABELS = 1280, 1024, 521

# In the file with that hash: layer11, layer17, the pooled embedding and the logits.
_TENSORS = 65, 83, 115, 118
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


def _with_outputs(model: bytes, tensors: tuple[int, ...]) -> bytes:
    """The model with these tensors as its outputs. LiteRT's own way to read them keeps every tensor, and is slower."""
    from flatbuffers.table import Table

    buffer = bytearray(model + bytes(-len(model) % 4))
    root = Table(buffer, struct.unpack_from("<I", buffer)[0])
    graph = Table(buffer, root.Indirect(root.Vector(root.Offset(8))))  # Model.subgraphs[0], in TFLite's schema
    outputs = graph.Pos + graph.Offset(8)  # SubGraph.outputs
    struct.pack_into("<I", buffer, outputs, len(buffer) - outputs)
    return bytes(buffer) + struct.pack(f"<{1 + len(tensors)}i", len(tensors), *tensors)


def open_tflite(model: bytes, outputs: tuple[int, ...] = ()) -> Any:
    """An interpreter on one thread."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=_with_outputs(model, outputs) if outputs else model, num_threads=1)
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:  # LiteRT announces its delegate there, and has no switch for it
            os.dup2(nowhere.fileno(), 2)
        interpreter.allocate_tensors()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    return interpreter


class Yamnet:
    """The file must be intact."""

    def __init__(self, path: Path) -> None:
        self._interpreter = open_tflite(path.read_bytes(), _TENSORS)
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._logit_scale, self._logit_zero = self._interpreter.get_output_details()[-1]["quantization"]

    def __call__(self, windows: np.ndarray) -> Activations:
        """(n_windows, WINDOW) at any level. Activations are square-rooted, since most of them are small."""
        rows = np.empty((len(windows), MIDDLE_WIDTH + EMBEDDING_WIDTH + N_LABELS), np.float32)
        for window, row in zip(at_window_level(windows), rows, strict=True):
            self._interpreter.set_tensor(self._input, window)
            self._interpreter.invoke()
            early, late, embedding, logits = (self._interpreter.get_tensor(index)[0] for index in _TENSORS)
            early, late = (x.sum(1, dtype=np.int16) / np.float32(x.shape[1]) for x in (early, late))  # over frequency
            np.concatenate([early.max(0), late.max(0), late.sum(0) / len(late), embedding[0, 0], logits], out=row)
        features = np.sqrt(rows[:, :-N_LABELS] + np.float32(128))
        logits = (rows[:, -N_LABELS:] - np.float32(self._logit_zero)) * np.float32(self._logit_scale)
        return Activations(features[:, :MIDDLE_WIDTH], features[:, MIDDLE_WIDTH:], logits)

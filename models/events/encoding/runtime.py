"""Running model files on one thread that sleeps when idle."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ....errors import ConfigError
from .tflite import open_tflite
from .yamnet import EMBEDDING_WIDTH, WINDOW

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import

import onnxruntime

Model = Callable[[np.ndarray], np.ndarray]


def open_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False  # it is no faster, and never gives memory back
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def open_model(path: Path, at_once: int = 1) -> Model:
    """A function from a batch of inputs, not empty, to a batch of outputs.

    Many operators round differently in a larger batch, so raise `at_once` only for a model that is known not to.
    """
    try:
        return _open_yamnet(path) if path.suffix == ".tflite" else _open_onnx(path, at_once)
    except Exception as error:  # onnxruntime's errors share no base class
        raise ConfigError(f"Cannot load the model {path}: {error}. Copy or make it again.") from error


def _open_onnx(path: Path, at_once: int) -> Model:
    session = open_session(path)
    name, outputs = session.get_inputs()[0].name, [session.get_outputs()[0].name]

    def run(batch: np.ndarray) -> np.ndarray:
        parts = [session.run(outputs, {name: batch[k : k + at_once]})[0] for k in range(0, len(batch), at_once)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    return run


def _open_yamnet(path: Path) -> Model:
    """The TFLite file gives only class scores, so the embedding is read from the layer before them."""
    layers = open_tflite(path.read_bytes())
    source = layers.get_input_details()[0]
    pooled = [t for t in layers.get_tensor_details() if t["shape"].prod() == t["shape"][-1:].sum() == EMBEDDING_WIDTH]
    pooled = [t for t in pooled if len(t["shape"]) > 1]
    if source["shape"].prod() != WINDOW or not pooled:
        raise ValueError(f"it is not the YAMNet that classifies {WINDOW} samples")
    index, (_, zero) = pooled[-1]["index"], pooled[-1]["quantization"]
    interpreter = open_tflite(path.read_bytes(), outputs=(index,))
    lock = threading.Lock()  # an interpreter serves one thread at a time

    def run(batch: np.ndarray) -> np.ndarray:
        embeddings = np.empty((len(batch), EMBEDDING_WIDTH), np.float32)
        for window, embedding in zip(batch, embeddings, strict=True):
            with lock:
                interpreter.set_tensor(source["index"], window.reshape(source["shape"]))
                interpreter.invoke()
                embedding[:] = interpreter.get_tensor(index).ravel()
        return np.sqrt(embeddings - zero)  # evens out activations that are mostly small

    return run

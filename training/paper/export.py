"""Writes a trained system as an ONNX model that embeds one window of audio."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..onnx_file import write_onnx
from .networks import SHORTEST_WINDOW
from .runs import load_model


@dataclass(frozen=True)
class ExportedModel:
    input: Literal["waveform", "log_mel"]
    window_samples: int
    n_bands: int | None  # of a log-mel input


def export_onnx(run_folder: Path, onnx_path: Path) -> ExportedModel:
    """The model maps (batch, window_samples), or (batch, n_frames, n_bands) of log-mel, to (batch, d)."""
    model = load_model(run_folder)
    front_end = model.front_end
    network = model.network.requires_grad_()  # keeps PyTorch off its fused transformer, which ONNX lacks
    example = front_end(np.zeros((2, SHORTEST_WINDOW), np.float32))
    write_onnx(network, example, onnx_path, {"audio": {0: "batch"}, "embedding": {0: "batch"}})
    return ExportedModel("log_mel" if front_end.n_bands else "waveform", SHORTEST_WINDOW, front_end.n_bands)

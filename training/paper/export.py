"""Writes a trained system as an ONNX model that embeds one window of audio."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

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
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one starts at opset 18. It warns of the fixed window too.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model.network.requires_grad_(),  # which keeps PyTorch off its fused transformer, unknown to ONNX
            (front_end(np.zeros((2, SHORTEST_WINDOW), np.float32)),),
            str(onnx_path),
            input_names=["audio"],
            output_names=["embedding"],
            dynamic_axes={"audio": {0: "batch"}, "embedding": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return ExportedModel("log_mel" if front_end.n_bands else "waveform", SHORTEST_WINDOW, front_end.n_bands)

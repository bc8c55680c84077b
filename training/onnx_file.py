"""Writes a PyTorch network as an ONNX file."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn


def write_onnx(network: nn.Module, example: Tensor, path: Path, free_axes: dict[str, dict[int, str]]) -> None:
    """`free_axes` names the input and then the outputs, each with its axes that may have any length."""
    input_name, *output_names = free_axes
    # The tracing exporter is deprecated, but the newer one cannot write opset 17.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=[input_name],
            output_names=output_names,
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,
        )

"""A multilayer perceptron with two hidden layers and one output."""

import numpy as np

from .jit import kernel


def check_layers(n_inputs: int, first: np.ndarray, second: np.ndarray, last: np.ndarray) -> None:
    if n_inputs < len(first) - 1 or first.shape[1] != len(second) - 1 or (second.shape[1] + 1, 1) != last.shape:
        raise ValueError(f"{n_inputs} inputs and shapes {first.shape}, {second.shape} and {last.shape} do not chain")


@kernel(fastmath=True)
def perceptron(rows: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray) -> np.ndarray:
    """(n_rows, at least n_inputs) -> (n_rows,). Each layer is (n_inputs + 1, n_outputs), with its biases last.

    Call `check_layers` first.
    """
    outputs = np.empty(len(rows), np.float32)
    near, far = np.empty(first.shape[1], np.float32), np.empty(second.shape[1], np.float32)
    for row in range(len(rows)):
        _rectified_layer(rows[row], first, near)
        _rectified_layer(near, second, far)
        total = last[-1, 0]
        for j in range(len(far)):
            total += far[j] * last[j, 0]
        outputs[row] = total
    return outputs


@kernel(fastmath=True, inline="always")
def _rectified_layer(inputs: np.ndarray, layer: np.ndarray, out: np.ndarray) -> None:
    """Four inputs at a time, since each pass over `out` waits for the last."""
    n_inputs = len(layer) - 1
    for j in range(len(out)):
        out[j] = layer[n_inputs, j]
    for i in range(0, n_inputs - 3, 4):
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        for j in range(len(out)):
            out[j] += a * layer[i, j] + b * layer[i + 1, j] + c * layer[i + 2, j] + d * layer[i + 3, j]
    for i in range(n_inputs // 4 * 4, n_inputs):
        for j in range(len(out)):
            out[j] += inputs[i] * layer[i, j]
    for j in range(len(out)):
        out[j] = max(out[j], np.float32(0))

"""A multilayer perceptron with two hidden layers and one output."""

import numpy as np

from .jit import kernel


def perceptron(rows: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray) -> np.ndarray:
    """(n_rows, at least n_inputs) -> (n_rows,). Each layer is (n_inputs + 1, n_outputs), with its biases last."""
    if rows.shape[1] < len(first) - 1 or first.shape[1] != len(second) - 1 or (second.shape[1] + 1, 1) != last.shape:
        raise ValueError(f"shapes {rows.shape}, {first.shape}, {second.shape} and {last.shape} do not chain")
    return _perceptron(rows, first, second, last)


@kernel(fastmath=True)
def _perceptron(rows: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray) -> np.ndarray:
    outputs = np.empty(len(rows), np.float32)
    near, far = np.empty(first.shape[1], np.float32), np.empty(second.shape[1], np.float32)
    for row in range(len(rows)):
        for j in range(len(near)):
            near[j] = first[-1, j]
        for i in range(len(first) - 1):
            value, weights = rows[row, i], first[i]
            for j in range(len(near)):
                near[j] += value * weights[j]
        for j in range(len(far)):
            far[j] = second[-1, j]
        for i in range(len(near)):
            value, weights = max(near[i], np.float32(0)), second[i]
            for j in range(len(far)):
                far[j] += value * weights[j]
        outputs[row] = last[-1, 0]
        for j in range(len(far)):
            outputs[row] += max(far[j], np.float32(0)) * last[j, 0]
    return outputs

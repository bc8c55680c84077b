"""Post-training quantisation to 8 bits. Integer products are exact, so the size of a batch changes no result."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_LARGEST_WEIGHT = 63  # 7 bits: x86 processors without VNNI add pairs of products in 16 bits, which 8 would overflow
_DAMPING = 0.01
_HEADROOM = 1.1
_LEAST_RANGE = 0.25  # of the median channel's, for a channel that the sample seldom excites


@dataclass(frozen=True)
class Affine:
    weights: np.ndarray  # (n_inputs, n_outputs)
    bias: np.ndarray  # (n_outputs,)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.weights + self.bias

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.weights @ other.weights, other(self.bias))

    def over(self, steps: np.ndarray) -> "Affine":
        """With its outputs counted in these steps."""
        return Affine(self.weights / steps, self.bias / steps)


@dataclass(frozen=True)
class Quantised:
    codes: np.ndarray  # (n_inputs, n_outputs) int8
    scales: np.ndarray  # (n_outputs,)
    bias: np.ndarray

    @classmethod
    def fit(cls, layer: Affine, inputs: np.ndarray, steps: np.ndarray) -> Self:
        """For inputs that are counted in `steps`. GPTQ: the weights yet to be rounded make up for each one's error.

        inputs : (..., n_inputs), a sample
        """
        inputs = inputs.reshape(-1, inputs.shape[-1]) / steps
        exact = layer.weights.astype(np.float64) * steps[:, None]
        scales = np.abs(exact).max(0) / _LARGEST_WEIGHT + 1e-12
        covariance = np.cov(inputs.T)
        covariance += np.eye(len(exact)) * _DAMPING * covariance.diagonal().mean()
        root = np.linalg.cholesky(np.linalg.inv(covariance)).T
        codes = exact / scales
        for k in range(len(codes)):
            rounded = codes[k].round().clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
            codes[k + 1 :] -= np.outer(root[k, k + 1 :] / root[k, k], codes[k] - rounded)
            codes[k] = rounded
        return cls(codes.astype(np.int8), scales, layer.bias + inputs.mean(0) @ (exact - codes * scales))


def steps_of(values: np.ndarray, largest_code: int) -> np.ndarray:
    """(..., n_channels) -> each channel's step, so that all use the whole range of codes."""
    ranges = np.abs(values).reshape(-1, values.shape[-1]).max(0)
    return (np.maximum(ranges, _LEAST_RANGE * np.median(ranges)) + 1e-6) * _HEADROOM / largest_code

"""Log densities of many full-covariance Gaussians at many frames."""

import numpy as np

from .jit import kernel

_TILE = 4  # the kernel works on square tiles of each whitening matrix, which stay in registers
_FRAMES_IN_CACHE = 128


class Gaussians:
    """Each frame's result is the same however many frames come with it."""

    def __init__(self, means: np.ndarray, precisions: np.ndarray) -> None:
        """means : (n_states, n_dims); precisions : (n_states, n_dims, n_dims), inverse covariances."""
        self._n_dims = means.shape[1]
        roots = np.linalg.cholesky(precisions)
        padded = self._n_dims + -self._n_dims % _TILE
        self._means = np.ascontiguousarray(means, np.float32)
        self._whiteners = np.zeros((len(means), padded, padded), np.float32)
        self._whiteners[:, : self._n_dims, : self._n_dims] = roots.mT
        self._log_peaks = np.log(roots.diagonal(0, 1, 2)).sum(1) - self._n_dims / 2 * np.log(2 * np.pi)

    def log_densities(self, frames: np.ndarray) -> np.ndarray:
        """(n_frames, n_dims) -> (n_frames, n_states)."""
        if frames.shape[1:] != (self._n_dims,):
            raise ValueError(f"expected frames of {self._n_dims} numbers, got shape {frames.shape}")
        return self._log_peaks - 0.5 * _distances(
            np.ascontiguousarray(frames.T, np.float32), self._means, self._whiteners
        )


@kernel(fastmath={"contract"})
def _distances(frames: np.ndarray, means: np.ndarray, whiteners: np.ndarray) -> np.ndarray:
    """Squared Mahalanobis distances, (n_frames, n_states). The innermost loops run along time.

    frames : (n_dims, n_frames)
    whiteners : (n_states, padded, padded), upper triangular
    """
    n_frames, padded = frames.shape[1], whiteners.shape[1]
    out = np.empty((n_frames, len(means)), np.float32)
    offsets = np.zeros((padded, _FRAMES_IN_CACHE), np.float32)
    white = np.zeros((_TILE, _FRAMES_IN_CACHE), np.float32)
    total = np.zeros(_FRAMES_IN_CACHE, np.float32)
    for first in range(0, n_frames, _FRAMES_IN_CACHE):
        n = min(_FRAMES_IN_CACHE, n_frames - first)
        for state in range(len(means)):
            for i in range(len(frames)):
                row, mean = frames[i, first : first + n], means[state, i]
                for t in range(n):
                    offsets[i, t] = row[t] - mean
            for i in range(0, padded, _TILE):
                for j in range(i, padded, _TILE):
                    w = whiteners[state]
                    a0, a1, a2, a3 = w[i, j], w[i, j + 1], w[i, j + 2], w[i, j + 3]
                    b0, b1, b2, b3 = w[i + 1, j], w[i + 1, j + 1], w[i + 1, j + 2], w[i + 1, j + 3]
                    c0, c1, c2, c3 = w[i + 2, j], w[i + 2, j + 1], w[i + 2, j + 2], w[i + 2, j + 3]
                    d0, d1, d2, d3 = w[i + 3, j], w[i + 3, j + 1], w[i + 3, j + 2], w[i + 3, j + 3]
                    for t in range(n):
                        x0, x1, x2, x3 = offsets[j, t], offsets[j + 1, t], offsets[j + 2, t], offsets[j + 3, t]
                        white[0, t] = white[0, t] + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                        white[1, t] = white[1, t] + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
                        white[2, t] = white[2, t] + c0 * x0 + c1 * x1 + c2 * x2 + c3 * x3
                        white[3, t] = white[3, t] + d0 * x0 + d1 * x1 + d2 * x2 + d3 * x3
                for k in range(_TILE):
                    for t in range(n):
                        total[t] += white[k, t] * white[k, t]
                        white[k, t] = 0
            for t in range(n):
                out[first + t, state] = total[t]
                total[t] = 0
    return out

"""The linear map under which a change of room or take is small, and a change of sound is large."""

import numpy as np


def fit_whitening(
    first: np.ndarray, second: np.ndarray, width: int, shrink: float = 0.1
) -> tuple[np.ndarray, np.ndarray]:
    """Row k of `first` and of `second`, (n, d), is one sound heard twice. Returns mean (d,) and axes (width, d)."""
    both = np.concatenate([first, second]).astype(np.float64)
    mean, spread = both.mean(0), both.std(0) + 0.1 * both.std(0).mean() + 1e-12
    within = np.cov(((first - second) / spread).T) / 2
    variances, directions = np.linalg.eigh(within)
    sphering = directions / np.sqrt(variances + shrink * variances.mean() + 1e-12)
    variances, directions = np.linalg.eigh(sphering.T @ np.cov((both / spread).T) @ sphering)
    # Halfway to equal variances, so that a few broad contrasts do not drown the fine ones.
    axes = (sphering @ directions / spread[:, None] * (variances.clip(1e-9) ** -0.25))[:, ::-1][:, :width]
    return mean.astype(np.float32), np.ascontiguousarray(axes.T, np.float32)

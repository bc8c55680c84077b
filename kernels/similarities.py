"""Cosine scoring of windows against scenes, in one view."""

import numpy as np

from .jit import kernel
from .products import dot

N_SIMILARITIES = 6
_TINY = np.float32(1e-12)


@kernel(fastmath=True, error_model="numpy")
def similarities(
    means: np.ndarray, first: int, targets: np.ndarray, edges: np.ndarray, norms: np.ndarray, out: np.ndarray, at: int
) -> None:
    """Write N_SIMILARITIES columns of `out`, (n_windows, n_scenes, n_columns), starting with column `at`.

    They are the cosines with each scene's mean, with its nearest prototype, and with its mean once the cohort's is
    taken from both: the microphone and the room's hum tell no scenes apart. Then norms: a steady sound's is large.

    means : (n_windows, at least first + width), of which the view starts at column `first`
    targets : (n_targets, width): the cohort's mean; then unit rows of the scenes' means, of those less the cohort's,
        and of their prototypes, scene k's from edges[k] to edges[k + 1]
    norms : (2, n_scenes), of the scenes' means, and of those less the cohort's
    """
    n_scenes, width = norms.shape[1], targets.shape[1]
    centred = np.empty(width, np.float32)
    for window in range(len(means)):
        mean = means[window, first : first + width]
        for i in range(width):
            centred[i] = mean[i] - targets[0, i]
        norm, centred_norm = np.sqrt(dot(mean, mean) + _TINY), np.sqrt(dot(centred, centred) + _TINY)
        for k in range(n_scenes):
            row, nearest = out[window, k, at:], dot(mean, targets[edges[k]])
            for j in range(edges[k] + 1, edges[k + 1]):
                nearest = max(nearest, dot(mean, targets[j]))
            row[0], row[1] = dot(mean, targets[1 + k]) / norm, nearest / norm
            row[2] = dot(centred, targets[1 + n_scenes + k]) / centred_norm
            row[3], row[4], row[5] = norm, norms[0, k], norms[1, k]

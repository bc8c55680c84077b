"""Online change-point detection in the mean of a stream of vectors, by optimal partitioning with a beam."""

import numpy as np

from .jit import kernel

_BEAM = 12  # candidate starts that are kept, besides those too recent to have been ruled out


class ChangePoints:
    """Minimises the squared distances to each segment's mean, plus `penalty` for each segment, in fixed memory.

    Finished segments have `shortest` rows or more, and the open one `shortest_open`.
    """

    def __init__(self, n_dims: int, penalty: float, shortest: int, shortest_open: int) -> None:
        self._settings = float(penalty), shortest, shortest_open
        self._sums = np.zeros((shortest + _BEAM, n_dims))
        self._counts = np.zeros(len(self._sums), np.int64)
        self._scores = np.full(len(self._sums), -np.inf)
        self._scores[0] = 0

    def push(self, rows: np.ndarray, restarts: np.ndarray) -> np.ndarray:
        """(n_rows, n_dims) -> (n_rows,), the run length: the rows in the open segment, or 0 while there are too few.

        restarts : (n_rows,), true where all that came before the row is to be forgotten
        """
        if rows.shape != (len(restarts), self._sums.shape[1]):
            raise ValueError(f"expected {len(restarts)} rows of {self._sums.shape[1]} numbers, got shape {rows.shape}")
        rows = np.ascontiguousarray(rows, np.float32)
        return _run_lengths(rows, restarts, self._sums, self._counts, self._scores, *self._settings)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _run_lengths(
    rows: np.ndarray,
    restarts: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    scores: np.ndarray,
    penalty: float,
    shortest: int,
    shortest_open: int,
) -> np.ndarray:
    """Advances each candidate in place: the sum and count of its rows, and the best score of the rows before them.

    A segment scores |sum|² / count, which differs from minus its squared distances by the same for all partitions.
    """
    out = np.zeros(len(rows), np.int64)
    for t in range(len(rows)):
        if restarts[t]:
            for k in range(len(scores)):
                scores[k] = -np.inf
            _start(sums, counts, scores, 0, 0.0)
        best_open, best_finished, worst, evicted = -np.inf, -np.inf, np.inf, 0
        for k in range(len(scores)):
            counts[k] += 1
            square = 0.0
            for i in range(rows.shape[1]):
                sums[k, i] += rows[t, i]
                square += sums[k, i] * sums[k, i]
            score = scores[k] + square / counts[k]
            if counts[k] >= shortest_open and score > best_open:
                best_open, out[t] = score, counts[k]
            if counts[k] >= shortest:
                best_finished = max(best_finished, score)
            if (counts[k] >= shortest or score == -np.inf) and score < worst:
                worst, evicted = score, k
        _start(sums, counts, scores, evicted, best_finished - penalty)
    return out


@kernel
def _start(sums: np.ndarray, counts: np.ndarray, scores: np.ndarray, k: int, score: float) -> None:
    counts[k], scores[k] = 0, score
    for i in range(sums.shape[1]):
        sums[k, i] = 0


@kernel
def window_means(rows: np.ndarray, stops: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean of the counts[k] rows before stops[k], (n_windows, n_columns), whatever other windows come with it."""
    means = np.zeros((len(stops), rows.shape[1]), np.float32)
    for k in range(len(stops)):
        mean = means[k]
        for t in range(stops[k] - counts[k], stops[k]):
            row = rows[t]
            for i in range(len(mean)):
                mean[i] += row[i]
        for i in range(len(mean)):
            mean[i] /= np.float32(counts[k])
    return means

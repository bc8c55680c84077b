"""Cuts a stream of directions into stays: stretches between lasting changes of the sound."""

from typing import NamedTuple

import numpy as np

from .jit import kernel

LASTING_HOPS = 19  # a change counts once it has held this long: 4.6 s, longer than a sentence
MEMORY_HOPS = 60  # the most of a stay that is summed up
HISTORY_HOPS = LASTING_HOPS + MEMORY_HOPS
_LEAST_SETTLED = 6  # hops of a stay that a change is measured against
_ALIKE = 0.8  # the cosine above which two stretches belong to one stay
_HOPS_PER_REPORT = 4


class Reports(NamedTuple):
    """One row as each stay is recognised, and one every second after that."""

    hops: np.ndarray  # (n_reports,), the index of the pushed row that led to it
    means: np.ndarray  # (n_reports, n_columns), of the stay's rows, without the latest: a change may have begun there
    counts: np.ndarray  # (n_reports,), of the rows in that mean
    likeness: np.ndarray  # (n_reports,), a new stay's cosine with the one before; 1 when the stay goes on


class Stays:
    """Rows start with a unit vector of n_dims numbers. Their other columns are only averaged."""

    def __init__(self, n_dims: int) -> None:
        self._n_dims = n_dims
        self._history: list[np.ndarray] = []
        self._age = 0

    def push(self, rows: np.ndarray) -> Reports:
        context = np.concatenate([*self._history, rows], dtype=np.float32)
        self._history = [context[-HISTORY_HOPS:]]
        self._age, *reports = _follow(context, len(rows), self._n_dims, self._age, _ALIKE)
        return Reports(*reports)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _follow(context: np.ndarray, n_new: int, n_dims: int, age: int, alike: float) -> tuple:
    """age : hops in the current stay before the last n_new rows of context. Returns the next age and the reports."""
    n_columns = context.shape[1]
    hops, counts, likenesses = np.empty(n_new, np.int64), np.empty(n_new, np.int64), np.empty(n_new)
    means = np.empty((n_new, n_columns), np.float32)
    settled, latest = np.empty(n_columns, np.float32), np.empty(n_columns, np.float32)
    n_reports = 0
    for hop in range(n_new):
        age += 1
        if age < LASTING_HOPS:
            continue
        stop = len(context) - n_new + hop + 1
        split, n_settled = stop - LASTING_HOPS, min(age - LASTING_HOPS, MEMORY_HOPS)
        likeness = 0.0 if age == LASTING_HOPS else 1.0
        if n_settled >= _LEAST_SETTLED:
            _average(context, split - n_settled, split, settled)
            _average(context, split, stop, latest)
            product = settled_square = latest_square = 1e-12
            for i in range(n_dims):
                product += settled[i] * latest[i]
                settled_square += settled[i] * settled[i]
                latest_square += latest[i] * latest[i]
            cosine = product / np.sqrt(settled_square * latest_square)
            if cosine < alike:
                # The change must fill the latest hops: every start of them, and every end, sides with their mean.
                running, least, most = 0.0, np.inf, -np.inf
                for t in range(split, stop):
                    most = max(most, running)
                    running -= (latest_square - settled_square) / 2
                    for i in range(n_dims):
                        running += context[t, i] * (latest[i] - settled[i])
                    least = min(least, running)
                if least > 0 and running > most:
                    age, n_settled, likeness = LASTING_HOPS, 0, cosine
        if (age - LASTING_HOPS) % _HOPS_PER_REPORT == 0:
            first, count = split - n_settled, max(n_settled, LASTING_HOPS)
            _average(context, first, first + count, means[n_reports])
            hops[n_reports], counts[n_reports], likenesses[n_reports] = hop, count, likeness
            n_reports += 1
    return age, hops[:n_reports], means[:n_reports], counts[:n_reports], likenesses[:n_reports]


@kernel
def _average(rows: np.ndarray, first: int, stop: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for t in range(first, stop):
        for i in range(len(out)):
            out[i] += rows[t, i]
    for i in range(len(out)):
        out[i] /= np.float32(stop - first)

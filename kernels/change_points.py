"""Cuts a stream of directions into stays: stretches between lasting changes of the sound."""

from typing import NamedTuple

import numpy as np

from .jit import kernel

LASTING_HOPS = 19  # a change counts once it has held this long: 4.6 s, longer than a slam or a remark
MEMORY_HOPS = 60  # the most of a stay that is summed up
HISTORY_HOPS = LASTING_HOPS + MEMORY_HOPS
_LEAST_SETTLED = 6  # hops of a stay that a change is measured against
_ALIKE = 0.8  # the cosine above which two stretches belong to one stay
_WARY = 0.87  # below this cosine a change may be under way
_SAME_FLOOR, _LOUDER = 1.0, 0.1  # natural logarithms of power: 4.3 and 0.4 dB
_HOPS_PER_REPORT = 4


class Reports(NamedTuple):
    """One row every second, and one as each new stay is recognised."""

    hops: np.ndarray  # (n_reports,), the index of the pushed row that led to it
    means: np.ndarray  # (n_reports, n_columns), of the stay's rows, without the latest: a change may have begun there
    counts: np.ndarray  # (n_reports,), of the rows in that mean
    fresh: np.ndarray  # (n_reports,), true for the first report of a new stay


class ChangePoints:
    """Rows start with a unit vector of n_dims numbers. Their other columns are only averaged.

    A sound that leaves the old floor audible in its pauses, as speech does, starts no stay. If it goes on, it takes
    over the stay's mean by degrees.
    """

    def __init__(self, n_dims: int) -> None:
        self._n_dims = n_dims
        self._history: list[np.ndarray] = []
        self._floors: list[np.ndarray] = []
        self._n_hops = self._age = 0
        self._wary = False

    @property
    def hops_to_wait(self) -> int:
        """No report comes before this many more rows, so a caller may gather them and push them together."""
        return 1 if self._wary else _HOPS_PER_REPORT - self._n_hops % _HOPS_PER_REPORT

    def push(self, rows: np.ndarray, floors: np.ndarray) -> Reports:
        """floors : (n_rows, n_groups), the log power of each part of the spectrum at its quietest in each hop."""
        floors = np.concatenate([*self._floors, floors], dtype=np.float32)
        context = np.concatenate([*self._history, rows], dtype=np.float32)
        self._history, self._floors = [context[-HISTORY_HOPS:]], [floors[-HISTORY_HOPS:]]
        self._age, self._wary, *reports = _follow(
            context, floors, len(rows), self._n_dims, self._n_hops, self._age, self._wary
        )
        self._n_hops += len(rows)
        return Reports(*reports)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _follow(
    context: np.ndarray, floors: np.ndarray, n_new: int, n_dims: int, n_hops: int, age: int, wary: bool
) -> tuple:
    """Returns the next age, the next wary, and the reports that the last n_new rows of context lead to.

    n_hops, age : rows before those, in the stream and in the current stay
    wary : whether to look for a change between reports too
    """
    n_columns = context.shape[1]
    hops, counts, freshness = np.empty(n_new, np.int64), np.empty(n_new, np.int64), np.empty(n_new, np.bool_)
    means = np.empty((n_new, n_columns), np.float32)
    settled, latest = np.empty(n_dims, np.float32), np.empty(n_dims, np.float32)
    n_reports = 0
    for hop in range(n_new):
        age += 1
        due = (n_hops + hop + 1) % _HOPS_PER_REPORT == 0
        if age < LASTING_HOPS or not (due or wary):
            continue
        stop = len(context) - n_new + hop + 1
        split, n_settled = stop - LASTING_HOPS, min(age - LASTING_HOPS, MEMORY_HOPS)
        fresh = wary = False
        if n_settled >= _LEAST_SETTLED:
            _average(context, split - n_settled, split, settled)
            _average(context, split, stop, latest)
            product = settled_square = latest_square = 1e-12
            for i in range(n_dims):
                product += settled[i] * latest[i]
                settled_square += settled[i] * settled[i]
                latest_square += latest[i] * latest[i]
            cosine = product / np.sqrt(settled_square * latest_square)
            wary = cosine < _WARY
            if cosine < _ALIKE and not _lies_on_top(floors, split - min(n_settled, LASTING_HOPS), split, stop):
                # The change must fill the latest hops: every start of them, and every end, sides with their mean.
                running, least, most = 0.0, np.inf, -np.inf
                for t in range(split, stop):
                    most = max(most, running)
                    running -= (latest_square - settled_square) / 2
                    for i in range(n_dims):
                        running += context[t, i] * (latest[i] - settled[i])
                    least = min(least, running)
                if least > 0 and running > most:
                    age, n_settled, fresh = LASTING_HOPS, 0, True
        if due or fresh:
            first, count = split - n_settled, max(n_settled, LASTING_HOPS)
            _average(context, first, first + count, means[n_reports])
            hops[n_reports], counts[n_reports], freshness[n_reports] = hop, count, fresh
            n_reports += 1
    return age, wary, hops[:n_reports], means[:n_reports], counts[:n_reports], freshness[:n_reports]


@kernel
def _lies_on_top(floors: np.ndarray, first: int, split: int, stop: int) -> bool:
    """Whether the hops from split on dip to the same floor as those before, and yet lie further above it."""
    shift = rise = 0.0
    for group in range(floors.shape[1]):
        before = after = np.inf
        for t in range(first, split):
            before = min(before, floors[t, group])
            rise -= floors[t, group] / (split - first)
        for t in range(split, stop):
            after = min(after, floors[t, group])
            rise += floors[t, group] / (stop - split)
        shift += abs(after - before)
        rise -= after - before
    return shift < _SAME_FLOOR * floors.shape[1] and rise > _LOUDER * floors.shape[1]


@kernel
def _average(rows: np.ndarray, first: int, stop: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for t in range(first, stop):
        for i in range(len(out)):
            out[i] += rows[t, i]
    for i in range(len(out)):
        out[i] /= np.float32(stop - first)

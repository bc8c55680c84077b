"""Heads that only tell a class from the sounds that it was corrected for.

Pushing the class's own heads away from those would cost it the sounds that lie between.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ....kernels.products import unit_rows
from ..encoding.views import Views
from .examples import ExampleFeatures
from .heads import Windows, separate, weighted

_MOST_VETOES, _ROWS_AN_EXAMPLE, _MOST_ROWS = 32, 24, 6000
_NEAR = 1.0  # windows that score within this of an example's highest may be what fired
_HARD_ROWS, _PENALTY = 1000, 0.005
_LEAST_GAP = 0.5  # log-odds; any nearer to the takes, it is the very same sound


def suspects(
    examples: Iterable[ExampleFeatures], score: Callable[[np.ndarray], np.ndarray], width: int, least: float = -np.inf
) -> list[np.ndarray]:
    """Of each example, the first `width` features of the windows that are most like the class. Memory is bounded."""
    kept: list[np.ndarray] = []
    most = _ROWS_AN_EXAMPLE
    for example in examples:
        scores = score(example.rows.astype(np.float32))
        # Each play has its own highest score, and the window after it still carries that score in its past.
        highest = example.peaks(scores)[np.unique(example.plays, return_inverse=True)[1]]
        lingering = np.maximum(scores, np.append(-np.inf, scores[:-1] - _NEAR / 2)) - highest
        lingering[(highest < max(least, scores.max() - 2 * _NEAR))] = -np.inf
        order = np.argsort(-lingering, kind="stable")[:most]
        if len(order := order[lingering[order] > -_NEAR]):
            kept.append(example.rows[order, :width])
        if sum(map(len, kept)) > _MOST_ROWS:
            most = max(1, most // 2)
            kept = [rows[:most].copy() for rows in kept]
    return kept


def _clusters(examples: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The examples' rows in at most _MOST_VETOES groups, by farthest-point clustering."""
    means = unit_rows(np.stack([rows.mean(0, dtype=np.float32) for rows in examples]))
    cosines = [means @ means[0]]
    while len(cosines) < min(_MOST_VETOES, len(means)):
        cosines.append(means @ means[np.max(cosines, 0).argmin()])
    nearest = np.argmax(cosines, 0)
    groups = ([examples[k] for k in np.flatnonzero(nearest == number).tolist()] for number in np.unique(nearest))
    return [np.concatenate(group, dtype=np.float32) for group in groups]


def fit_vetoes(examples: Sequence[np.ndarray], takes: Sequence[ExampleFeatures], views: Views) -> np.ndarray:
    """`examples` is what `suspects` gives. Returns EventModel's `vetoes`."""
    fine, width = views.columns[0], views.first_width
    own = [weighted(takes, slice(width))] if takes else []
    vetoes = []
    for rows in _clusters(examples) if examples else ():
        counters = Windows(rows, np.full(len(rows), 1 / len(rows)))
        # Against the bank as well, so that it vetoes what is like the correction, not all that is unlike the takes.
        others = views.banks[0].hardest(counters.mean[fine], _HARD_ROWS)
        others = np.hstack([others, np.tile(counters.mean[fine.stop :], (len(others), 1))])
        weights = separate(counters, [*own, Windows(others, np.full(len(others), 0.5 / len(others)))], _PENALTY)
        # A take needs only one window that is not vetoed.
        spared = [np.quantile(others @ weights, 0.9), *(np.median(part.rows @ weights) for part in own)]
        low, high = max(spared), np.quantile(rows @ weights, 0.1)
        if high - low > _LEAST_GAP:
            vetoes.append(np.append(weights, -(low + high) / 2))
    return np.array(vetoes, np.float32).reshape(-1, width + 1)

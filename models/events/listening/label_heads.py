"""Every label's log-odds for one window of YAMNet. `earmark.training.labels` fits the numbers."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....kernels.products import row_products
from ..audioset import CO_ALARM, LABELS, SCORED_AS, SMOKE_ALARM
from ..encoding.bank import read_arrays
from ..encoding.yamnet import N_LABELS

LABEL_HEADS = "label-heads.npz"
AT_REST = np.float32(-8)  # the log-odds of a tick in which nothing sounds, and the least that is carried on
CARRY = 0.4  # the weight of the ticks before, for a sound that need not last


class FittedLabels(NamedTuple):
    """A household label has a linear head on YAMNet's views and logits. The others have a threshold on their logit."""

    labels: np.ndarray  # (n_heads,), of LABELS
    weights: np.ndarray  # (n_heads, n_second_stage_features)
    biases: np.ndarray  # (n_heads,)
    carries: np.ndarray  # (n_heads,)
    thresholds: np.ndarray  # (N_LABELS,)


@cache
def _read(folder: Path) -> FittedLabels:
    return FittedLabels(*read_arrays(folder / LABEL_HEADS, *FittedLabels._fields))


def smoothed(now: np.ndarray, before: np.ndarray, carries: np.ndarray | float) -> np.ndarray:
    return now + carries * (np.maximum(before, AT_REST) - now)


class LabelHeads:
    """Some of LABELS, by number, side by side. YAMNet does not tell the two alarms apart, so they share a head."""

    def __init__(self, labels: np.ndarray, folder: Path) -> None:
        fitted = _read(folder)
        heads = {LABELS[label]: k for k, label in enumerate(fitted.labels)}
        heads[CO_ALARM] = heads[SMOKE_ALARM]
        self._weights = np.zeros((len(labels), fitted.weights.shape[1]), np.float32)
        self._biases, self.carries = np.zeros(len(labels), np.float32), np.full(len(labels), CARRY, np.float32)
        for k, label in enumerate(labels):
            if (head := heads.get(SCORED_AS.get(LABELS[label], ""))) is None:
                self._weights[k, label - N_LABELS], self._biases[k] = 1, -fitted.thresholds[label]
            else:
                self._weights[k], self._biases[k] = fitted.weights[head], fitted.biases[head]
                self.carries[k] = fitted.carries[head]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(n_ticks, n_features), which end with the second stage's -> (n_ticks, n_labels)."""
        return row_products(rows[:, -self._weights.shape[1] :], self._weights) + self._biases

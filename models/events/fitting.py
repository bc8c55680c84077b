"""A class's detector and threshold, from its takes against everything that it is not."""

from collections.abc import Sequence

import numpy as np

from ...kernels.logistic import fit_logistic
from ...kernels.salience import PITCH_BINS
from .detector import Detector, confidence_of
from .encoders import Encoder, Encoders
from .study import Study

_HARD_NEGATIVES = 3000
_NEGATIVE_COST = 1e-3  # of one window, where all the positives together cost 1
_PENALTY = 1e-3
_PITCH_PENALTY = 6e-3


def _rows(studies: Sequence[Study], columns: np.ndarray) -> np.ndarray:
    return np.concatenate([np.empty((0, len(columns)), np.float32), *(s.features[:, columns] for s in studies)])


def _replay_peaks(scores: np.ndarray, study: Study) -> np.ndarray:
    return np.maximum.reduceat(scores, np.flatnonzero(np.diff(study.replays, prepend=-1)))


def _fit_head(takes: Sequence[Study], others: Sequence[Study], encoder: Encoder, columns: np.ndarray) -> np.ndarray:
    bank, firsts = encoder.bank
    positives, costs = _rows(takes, columns), np.concatenate([t.shares / t.shares.sum() / len(takes) for t in takes])
    penalties = np.repeat([_PENALTY, _PITCH_PENALTY], [encoder.width, PITCH_BINS])
    guess = (costs @ positives / penalties).astype(np.float32)
    near = bank[np.argsort(bank @ guess)[-_HARD_NEGATIVES:]]
    own = _rows(others, columns)[::3]
    own = own[np.argsort(own @ guess)[-_HARD_NEGATIVES // 3 :]]
    rows = np.concatenate([positives, near, own])
    signs = np.where(np.arange(len(rows)) < len(positives), 1, -1)
    weights = fit_logistic(rows, signs, np.append(costs, np.full(len(rows) - len(costs), _NEGATIVE_COST)), penalties)[
        :-1
    ]
    top = np.sort(np.maximum.reduceat(bank @ weights, firsts))[::-1]
    rare, common = top[3:12].mean(), top[60:140].mean()
    typical = np.median(positives @ weights)
    threshold = max(rare + 0.2 * (rare - common), rare + 0.5 * (typical - rare))
    return np.append(weights, -threshold)


def fit_detector(
    takes: Sequence[Study],
    counter_examples: Sequence[Study],
    background: Sequence[Study],
    other_classes: Sequence[Sequence[Study]],
    encoders: Encoders,
) -> Detector:
    edges, others = encoders.edges, [*counter_examples, *background, *(s for c in other_classes for s in c)]
    head = np.zeros(edges[-1] + PITCH_BINS + 1, np.float32)
    for k, encoder in enumerate(encoders.members):
        columns = np.r_[edges[k] : edges[k + 1], edges[-1] : edges[-1] + PITCH_BINS]
        head[np.append(columns, -1)] += _fit_head(takes, others, encoder, columns) / len(encoders.members)
    bands = np.sqrt(np.mean([take.bands for take in takes], 0))
    return Detector(head[:-1], np.array(head[-1]), np.array(max(take.pause_s for take in takes)), bands)


def rate_study(detector: Detector, study: Study) -> np.ndarray:
    """The highest confidence in each replay."""
    return confidence_of(_replay_peaks(study.features.astype(np.float32) @ detector.weights + detector.bias, study))

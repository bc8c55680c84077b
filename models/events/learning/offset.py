"""How far a class's counter-examples move its threshold: a logistic regression with one free number."""

from collections.abc import Sequence

import numpy as np

from .examples import ExampleFeatures
from .heads import HeadMaker

_STEEPNESS = 3.0  # log-odds for each unit of score
_PRIOR_DEVIATION = 0.25
_OFFSETS = np.linspace(-0.6, 0.6, 49)


def threshold_offset(
    takes: Sequence[ExampleFeatures],
    means: np.ndarray,
    counter_examples: Sequence[ExampleFeatures],
    maker: HeadMaker,
    threshold: float,
) -> float:
    """Each recording is scored by a head that has not learnt it, so `maker` must know no counter-example.

    The takes together count for no more than the counter-examples, so one correction hardly lowers a threshold.
    """
    head, total = maker.of_mean(means.mean(0)), means.sum(0)
    wrong = np.array([_score(head, one, maker) for one in counter_examples]) - threshold
    losses = np.square(_OFFSETS / _PRIOR_DEVIATION) / 2 + _losses(wrong[:, None] - _OFFSETS)
    if len(takes) > 1:
        heads = (maker.of_mean((total - mean) / (len(takes) - 1)) for mean in means)
        right = np.array([_score(head, take, maker) for head, take in zip(heads, takes, strict=True)]) - threshold
        losses += min(1, len(wrong) / len(right)) * _losses(_OFFSETS - right[:, None])
    return float(_OFFSETS[losses.argmin()])


def _score(head: np.ndarray, example: ExampleFeatures, maker: HeadMaker) -> float:
    heard = example.only(example.as_recorded)
    return float(heard.peaks(maker.replay(head, heard)[0][-1, :, 0]).mean())


def _losses(errors: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, _STEEPNESS * errors).sum(0)

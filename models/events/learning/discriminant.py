"""Linear discriminant analysis (LDA) against the bank, with hard-negative mining."""

import numpy as np

from ..encoding.bank import Bank, BankView
from ..encoding.views import Views
from ..model import head_type

_SHRINKAGE = 0.2  # of a covariance, towards its mean variance
_OWN_COVARIANCE = 0.1  # the share of the user's negatives in the first covariance
_OWN_WEIGHT, _MOST_OWN = 10, 0.5  # of one of them against one of the bank's, and of all against all
_HARD_SHARE, _HARD_WEIGHT = 0.07, 0.75
_SECOND_VIEW = 0.6  # the weight of a model's second view, which repeats much of its first
# Shares of the sounds, from the top. The very top is left out: it may well hold the taught kind of sound.
_UPPER, _LOWER = (0.008, 0.02), (0.056, 0.112)
_TALK = 0.001, 0.008

_Moments = list[tuple[np.ndarray, np.ndarray]]


def _band_mean(scores: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    first, last = (int(share * scores.shape[1]) for share in band)
    return -np.sort(-scores)[:, first : last + 1].mean(1)


def _standardised(view: BankView, weights: np.ndarray) -> np.ndarray:
    """So that its scores have unit variance over the bank."""
    return weights / np.sqrt(weights @ view.moments[1] @ weights + np.float32(1e-12))


def _negatives(bank: Bank, mean: np.ndarray, own: np.ndarray) -> _Moments:
    """Each view's centre and precision: mostly those of the windows that a first discriminant scores highest.

    `own` is the user's windows that must not fire. They count for more than the bank's.
    """
    moments, scores, own_scores = [], np.zeros(len(bank.views[0]), np.float32), np.zeros(len(own), np.float32)
    for view in bank.views:
        centre, covariance = view.moments
        ridge = np.eye(len(centre), dtype=np.float32) * (_SHRINKAGE * np.trace(covariance) / len(centre))
        deviations = own[:, view.columns] - centre
        covariance = covariance + deviations.T @ deviations * np.float32(_OWN_COVARIANCE / max(1, len(own)))
        guess = _standardised(view, np.linalg.solve(covariance + ridge, mean[view.columns] - centre))
        scores, own_scores = scores + view.scores(guess), own_scores + own[:, view.columns] @ guess
        moments.append((centre, covariance, ridge))
    hardest, negatives = np.argsort(-scores)[: 2 + int(_HARD_SHARE * scores.size)], []
    own = own[own_scores > scores[hardest[len(hardest) // 2]]]
    weights = np.append(
        np.ones(len(hardest)), np.full(len(own), min(_OWN_WEIGHT, _MOST_OWN * len(hardest) / max(1, len(own))))
    )
    weights = (weights / weights.sum()).astype(np.float32)
    for view, (centre, covariance, ridge) in zip(bank.views, moments, strict=True):
        hard = np.concatenate([view.rows(hardest), own[:, view.columns]])
        hard = (hard - (hard_centre := weights @ hard)) * np.sqrt(weights)[:, None]
        covariance = covariance + _HARD_WEIGHT * (hard.T @ hard - covariance)
        negatives.append((centre + _HARD_WEIGHT * (hard_centre - centre), np.linalg.inv(covariance + ridge)))
    return negatives


class Discriminant:
    """The negatives near one class. All of its heads are made against them, so that their scores can be compared."""

    def __init__(self, mean: np.ndarray, background: np.ndarray, views: Views) -> None:
        self._views, self._negatives = views, [_negatives(bank, mean, background) for bank in views.banks]

    def head(self, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A head with its embeddings' weights and scale, in an array of one; and its score for the first bank's sounds.

        Each encoder is scaled by its own bank. One that hardly hears the sound counts for little in their average.
        """
        parts = [self._part(mean, *own) for own in zip(self._views.banks, self._negatives, strict=True)]
        head = parts[0][0].copy()
        heights = np.array(
            [part["weights"][0] @ mean[: self._views.head_width] + part["bias"][0, 0] for part, _ in parts]
        )
        shares = np.square(heights.clip(0)) + 0.1
        for name in ("weights", "bias", "talk_score"):
            head[name] = np.average([part[name] for part, _ in parts], 0, shares)
        return head, parts[0][1]

    def _part(self, mean: np.ndarray, bank: Bank, negatives: _Moments) -> tuple[np.ndarray, np.ndarray]:
        views = self._views
        head = np.zeros(1, head_type(views.head_width, views.n_stages))
        weights, scores = head["weights"][0], np.zeros((views.n_stages, len(bank.views[0])), np.float32)
        stages = [int(view.columns.start >= views.first_width) for view in bank.views]
        for k, (view, (centre, precision)) in enumerate(zip(bank.views, negatives, strict=True)):
            own = _standardised(view, precision @ (mean[view.columns] - centre)) * (_SECOND_VIEW if k % 2 else 1)
            weights[view.columns] = own
            scores[stages[k] :] += view.scores(own)
        peaks = bank.peaks(scores)
        zero = _band_mean(peaks, _UPPER)
        unit = zero - _band_mean(peaks, _LOWER) + np.float32(1e-6)
        for view, stage in zip(bank.views, stages, strict=True):
            weights[view.columns] /= unit[stage]
        scaled = (peaks - zero[:, None]) / unit[:, None]
        head["gain"], head["bias"] = unit[0] / unit[-1], -zero / unit
        head["talk_score"] = _band_mean(scaled[:, bank.is_talk], _TALK)
        return head, scaled[-1]

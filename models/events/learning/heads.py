"""Linear heads, one for each view, learnt from augmented takes against the bank, and scaled by the bank's tail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....kernels.logistic import fit_logistic
from ....kernels.products import unit_rows
from ..encoding.bank import Bank, extreme, tail
from ..encoding.views import Views
from .examples import ExampleFeatures

_SHRINKAGE = 0.3  # of a covariance, towards its mean variance
_BACKGROUND_SHARE = 0.1  # of the negatives' covariance
_HARD_SHARE, _HARD_WEIGHT = 0.14, 0.75
_PITCH_ROWS, _PITCH_COST, _PITCH_PENALTY = 2000, 15.0, 0.15  # of the negatives, where the positives together cost 1
_LEAST_PITCH_SPREAD = 0.1  # hardly any sound shares a pitch with a beep, so the bank gives that view no scale
_LABELS = 3


@dataclass(frozen=True)
class Windows:
    rows: np.ndarray  # (n, n_features)
    costs: np.ndarray  # (n,)

    @property
    def mean(self) -> np.ndarray:
        return (self.costs @ self.rows / self.costs.sum()).astype(np.float32)


@dataclass(frozen=True)
class _View:
    """One view's head, whose score is 0 for the bank's rare sounds and -1 for its common ones."""

    weights: np.ndarray  # (width,)
    bias: float
    held_out: np.ndarray  # (n_takes, width): the weights without each take
    likeness: float  # how well the takes agree; 0 if there is only one


def weighted(examples: Sequence[ExampleFeatures], columns: slice) -> Windows:
    """Each example counts the same, and within it the windows that hold most of the sound. The costs add up to 1."""
    rows = np.concatenate([example.rows[:, columns] for example in examples], dtype=np.float32)
    return Windows(rows, np.concatenate([one.shares / one.shares.sum() / len(examples) for one in examples]))


def take_means(takes: Sequence[ExampleFeatures], columns: slice) -> np.ndarray:
    """(n_takes, width)."""
    return np.stack([take.shares @ take.rows[:, columns].astype(np.float32) / take.shares.sum() for take in takes])


def separate(positives: Windows, negatives: Sequence[Windows], penalty: float) -> np.ndarray:
    """Logistic regression's weights, without the bias."""
    rows = np.concatenate([part.rows for part in (positives, *negatives)])
    costs = np.concatenate([part.costs for part in (positives, *negatives)])
    signs = np.where(np.arange(len(rows)) < len(positives.rows), 1, -1)
    return fit_logistic(rows, signs, costs, np.full(rows.shape[1], penalty))[:-1]


def _likeness(means: np.ndarray) -> float:
    """The mean cosine between two takes."""
    units = unit_rows(means)
    return float((np.square(units.sum(0)).sum() - np.square(units).sum()) / max(1, len(units) * (len(units) - 1)))


def _fit_embedding(means: np.ndarray, bank: Bank, background: np.ndarray) -> _View:
    """Linear discriminant analysis against the whole bank, and then again, mostly against the hard negatives."""
    centre, covariance = bank.moments
    ridge = np.eye(len(centre), dtype=np.float32) * (_SHRINKAGE * np.trace(covariance) / len(centre))
    background = background - centre
    covariance = covariance + background.T @ background * (_BACKGROUND_SHARE / max(1, len(background)))
    guess = np.linalg.solve(covariance + ridge, means.mean(0) - centre)
    hard = bank.hardest(guess, 1 + int(_HARD_SHARE * len(bank.codes)))
    hard -= (hard_centre := hard.mean(0))
    centre = centre + _HARD_WEIGHT * (hard_centre - centre)
    covariance += _HARD_WEIGHT * (hard.T @ hard / len(hard) - covariance)
    each = np.linalg.solve(covariance + ridge, (means - centre).T).T.astype(np.float32)
    rare, spread = tail(bank.peaks(bank.scores(each.mean(0))))
    each /= spread + 1e-6
    held_out = (each.sum(0) - each) / (len(each) - 1) if len(each) > 1 else 0 * each
    return _View(each.mean(0), float(-rare / (spread + 1e-6)), held_out, _likeness(means))


def _fit_pitch(takes: Sequence[ExampleFeatures], columns: slice, bank: Bank, background: np.ndarray) -> _View:
    """Logistic regression against hard negatives, since peaks are too sparse for a covariance."""
    positives = weighted(takes, columns)
    rows = np.concatenate([bank.hardest(positives.mean, _PITCH_ROWS), background[-_PITCH_ROWS // 4 :]])
    weights = separate(positives, [Windows(rows, np.full(len(rows), _PITCH_COST / len(rows)))], _PITCH_PENALTY)
    rare, spread = tail(bank.peaks(bank.scores(weights)))
    spread = np.maximum(spread, np.float32(_LEAST_PITCH_SPREAD))
    weights /= spread
    return _View(
        weights, float(-rare / spread), np.tile(weights, (len(takes), 1)), _likeness(take_means(takes, columns))
    )


def _fit_labels(takes: Sequence[ExampleFeatures], columns: slice, tails: np.ndarray) -> _View:
    """The mean of the labels that the takes raise most above the bank."""
    rare, spread = tails
    heights = np.array([take.peaks((take.rows[:, columns] - rare) / spread).mean(0) for take in takes])
    mean = heights.mean(0)
    shares = np.exp(mean - mean.max()) * (mean >= np.sort(mean)[-_LABELS])
    weights = (shares / shares.sum() / spread).astype(np.float32)
    return _View(weights, float(-weights @ rare), np.tile(weights, (len(takes), 1)), float((heights @ shares).std()))


def _fusion(heads: Sequence[_View], shares: np.ndarray, views: Views) -> tuple[float, float, float]:
    """The bank's tail and extreme for a sum of views. Those whose banks hold other sounds are taken to err together."""
    sums: dict[bytes, tuple[Bank, np.ndarray]] = {}
    for head, bank, share in zip(heads, views.banks, shares, strict=False):
        if share:
            earlier = sums.get(key := bank.sounds.tobytes(), (bank, 0))[1]
            sums[key] = bank, earlier + share * (bank.scores(head.weights) + head.bias)
    peaks = [bank.peaks(scores) for bank, scores in sums.values()]
    rare, spread, top = np.array([(*tail(own), extreme(own)) for own in peaks]).sum(0)
    return float(rare), float(spread + 1e-6), float(top)


def _encoder_weights(heads: Sequence[_View], takes: Sequence[ExampleFeatures], views: Views) -> np.ndarray:
    """For each embedding, with a mean of 1 over the encoders: one that hardly hears the class counts for little."""
    counts = [len(encoder.widths) for encoder in views.encoders]
    finest = np.cumsum([0, *counts[:-1]])
    heights = [take_means(takes, views.columns[k]).mean(0) @ heads[k].weights + heads[k].bias for k in finest]
    weights = np.maximum(heights, 0) + 0.3
    return np.repeat(weights / weights.mean(), counts)


def fit_head(takes: Sequence[ExampleFeatures], background: np.ndarray, views: Views) -> tuple[np.ndarray, ...]:
    """Returns EventModel's `weights`, `mixing`, `biases` and `own`, for one head."""
    in_tune = [take.only(take.in_tune) if take.in_tune.any() else take for take in takes]
    heads = []
    for k, columns in enumerate(views.columns):
        if k == views.pitch:
            heads.append(_fit_pitch(in_tune, columns, views.banks[k], background[:, columns]))
        elif k < len(views.banks):
            heads.append(_fit_embedding(take_means(takes, columns), views.banks[k], background[:, columns]))
        else:
            heads.append(_fit_labels(takes, columns, views.label_tails))
    mixing = views.slots.copy()
    mixing[: views.pitch] *= _encoder_weights(heads, takes, views)[:, None]
    biases, likeness = ([getattr(head, name) for head in heads] @ mixing for name in ("bias", "likeness"))
    for slot in views.fused_slots:
        rare, spread, top = _fusion(heads, mixing[:, slot], views)
        mixing[:, slot] /= spread
        biases[slot], likeness[slot] = (biases[slot] - rare) / spread, (top - rare) / spread

    def usual(weights: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """The median peak of the takes' plays, each take scored with its own weights for each view."""
        peaks = []
        for take, own in zip(in_tune, weights, strict=True):
            scores = [take.rows[:, columns] @ one for columns, one in zip(views.columns, own, strict=True)]
            peaks.append(take.peaks(np.transpose(scores) @ mixing + biases))
        return np.median(np.concatenate(peaks), 0)

    own = usual([[head.weights for head in heads]] * len(takes))
    held_out = usual(list(zip(*(head.held_out for head in heads), strict=True))) if len(takes) > 1 else 0 * own
    return np.concatenate([head.weights for head in heads]), mixing, biases, np.array([own, held_out, likeness])

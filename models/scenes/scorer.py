"""How well a window of audio fits each taught scene."""

from collections.abc import Sequence

import numpy as np

from ...kernels.hsmm import ForwardFilter
from ...kernels.products import row_products, unit_rows
from .features import MFCC_FRAMES
from .model import SceneModel
from .priors import Mlp, ScenePriors
from .views import LEVEL, N_COLUMNS, VIEWS, mfcc_frames, views_of

_N_AGES = 16  # durations are geometric from here on
_USUAL_RATIO = 10  # log likelihood ratios beyond this count ever less, so that no hop decides alone
_LARGEST_DB = 20  # a larger difference of level says nothing more
_MOST_TAUGHT_HOPS = 210  # the calibrator has met no scene that was taught for longer
_SHARPNESS = 16  # two prototypes at a cosine of 0.96 are half copies of each other
_COHORT_SHRINKAGE = 4  # the mean of the taught scenes counts half when there are this many

# What each column of the evidence is drawn from.
SOURCES = (*(name for name in VIEWS for _ in range(6)), "mfcc", "level", "counts", "counts", "counts")


class SceneScorer:
    """Turns hops into observations, and the mean observations of windows into probabilities.

    An observation is a hop's views, and then its log likelihood ratio under each scene's HSMM.
    """

    def __init__(self, models: Sequence[SceneModel], priors: ScenePriors) -> None:
        self._priors = priors
        self._filter = ForwardFilter(priors.background, *models, n_ages=_N_AGES)
        prototypes = np.concatenate([model.prototypes for model in models])
        centres = np.array([_centre(model.prototypes) for model in models], np.float32)
        self._firsts = np.cumsum([0, *(len(model.prototypes) for model in models[:-1])])
        self._views = [_Similarities(centres[:, view], prototypes[:, view], self._firsts) for view in VIEWS.values()]
        self._levels_db = prototypes[:, LEVEL]
        self._taught_hops = np.array([min(model.n_hops.sum(), _MOST_TAUGHT_HOPS) for model in models])

    def reset(self) -> None:
        self._filter.reset()

    def observe(self, features: np.ndarray) -> np.ndarray:
        """The next hops of a stream, (n_hops, n_features) -> (n_hops, N_COLUMNS + n_scenes)."""
        frames = self._filter.push(mfcc_frames(features))
        likelihoods = frames.reshape(len(features), MFCC_FRAMES, frames.shape[1]).sum(1)
        ratios = np.arcsinh((likelihoods[:, 1:] - likelihoods[:, :1]) / _USUAL_RATIO)
        return np.concatenate([views_of(features, self._priors), ratios], 1, dtype=np.float32)

    def evidence(self, means: np.ndarray, n_hops: np.ndarray) -> np.ndarray:
        """The mean observations of some windows, and their lengths -> (n_windows, n_scenes, len(SOURCES)).

        Counts enter through bounded functions, so that none lies far from those that the calibrator has met.
        """
        level_gaps = np.minimum.reduceat(abs(means[:, LEVEL, None] - self._levels_db), self._firsts, 1)
        columns = (
            *(c for own, view in zip(self._views, VIEWS.values(), strict=True) for c in own.compare(means[:, view])),
            means[:, N_COLUMNS:],
            np.minimum(level_gaps, _LARGEST_DB),
            n_hops[:, None] ** -0.5,
            self._taught_hops**-0.5,
            1 / len(self._firsts),
        )
        out = np.empty((len(means), len(self._firsts), len(SOURCES)), np.float32)
        for k, column in enumerate(columns):
            out[..., k] = column
        return out

    def evidence_of(self, recordings: Sequence[np.ndarray]) -> np.ndarray:
        """The evidence of separate recordings' features, each heard from its start."""
        means = []
        for features in recordings:
            self.reset()
            means.append(self.observe(features).mean(0))
        return self.evidence(np.array(means), np.array([len(features) for features in recordings]))


def log_probabilities(evidence: np.ndarray, calibrator: Mlp) -> np.ndarray:
    """(n_windows, n_scenes, len(SOURCES)) -> (n_windows, n_scenes + 1), with "unknown" last."""
    odds = np.zeros((len(evidence), evidence.shape[1] + 1))
    odds[:, :-1] = calibrator(evidence.reshape(-1, len(SOURCES))).reshape(evidence.shape[:2])
    return odds - np.logaddexp.reduce(odds, axis=1, keepdims=True)


class _Similarities:
    """Cosine scoring in one view."""

    def __init__(self, centres: np.ndarray, prototypes: np.ndarray, firsts: np.ndarray) -> None:
        self._cohort = centres.sum(0) / np.float32(len(centres) + _COHORT_SHRINKAGE)
        self._targets = unit_rows(np.concatenate([centres, centres - self._cohort, prototypes]))
        self._cohort_products = self._targets[len(centres) : 2 * len(centres)] @ self._cohort
        self._firsts = 2 * len(centres) + firsts
        self._norms, self._centred_norms = _norms(centres), _norms(centres - self._cohort)

    def compare(self, means: np.ndarray) -> tuple[np.ndarray, ...]:
        """Six columns, each of which broadcasts to (n_windows, n_scenes).

        The cosines with each scene's mean, with its nearest prototype, and with its mean once the cohort's is taken
        from both: the microphone and the room's hum tell no scenes apart. Then norms: a steady sound's is large.
        """
        n_scenes, products, norms = len(self._firsts), row_products(means, self._targets), _norms(means)[:, None]
        return (
            products[:, :n_scenes] / norms,
            np.maximum.reduceat(products, self._firsts, 1) / norms,
            (products[:, n_scenes : 2 * n_scenes] - self._cohort_products) / _norms(means - self._cohort)[:, None],
            norms,
            self._norms,
            self._centred_norms,
        )


def _centre(prototypes: np.ndarray) -> np.ndarray:
    """Near copies share one weight, so each way in which a scene sounds counts alike, however long it was taught."""
    directions = unit_rows(prototypes[:, VIEWS["lda"]])
    return np.average(prototypes, 0, 1 / ((directions @ directions.T).clip(0) ** _SHARPNESS).sum(1))


def _norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(-1) + np.float32(1e-12))

"""How well a window of audio fits each taught scene."""

from collections.abc import Sequence

import numpy as np

from ...kernels.hsmm import ForwardFilter
from ...kernels.products import unit_rows
from ...kernels.similarities import N_SIMILARITIES, similarities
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
SOURCES = (*(name for name in VIEWS for _ in range(N_SIMILARITIES)), "mfcc", "level", "counts", "counts", "counts")


class SceneScorer:
    """Turns hops into observations, and the mean observations of windows into probabilities.

    An observation is a hop's views, and then its log likelihood ratio under each scene's HSMM.
    """

    def __init__(self, models: Sequence[SceneModel], priors: ScenePriors) -> None:
        self._priors = priors
        self._filter = ForwardFilter(priors.background, *models, n_ages=_N_AGES)
        prototypes = np.concatenate([model.prototypes for model in models])
        centres = np.array([_centre(model.prototypes) for model in models], np.float32)
        edges = np.cumsum([0, *(len(model.prototypes) for model in models)])
        self._views = [(view.start, *_targets(centres[:, view], prototypes[:, view], edges)) for view in VIEWS.values()]
        self._levels_db, self._firsts = prototypes[:, LEVEL], edges[:-1]
        taught_hops = np.array([min(model.n_hops.sum(), _MOST_TAUGHT_HOPS) for model in models])
        self._facts = np.transpose([taught_hops**-0.5, np.full(len(models), 1 / len(models))])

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
        out = np.empty((len(means), len(self._firsts), len(SOURCES)), np.float32)
        for k, view in enumerate(self._views):
            similarities(means, *view, out, k * N_SIMILARITIES)
        level_gaps = np.minimum.reduceat(abs(means[:, LEVEL, None] - self._levels_db), self._firsts, 1)
        out[..., -5], out[..., -4] = means[:, N_COLUMNS:], np.minimum(level_gaps, _LARGEST_DB)
        out[..., -3], out[..., -2:] = n_hops[:, None] ** -0.5, self._facts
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


def _targets(centres: np.ndarray, prototypes: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    """One view, as `similarities` takes it."""
    cohort = centres.sum(0) / np.float32(len(centres) + _COHORT_SHRINKAGE)
    rows = np.vstack([cohort, unit_rows(np.concatenate([centres, centres - cohort, prototypes]))], dtype=np.float32)
    return rows, 1 + 2 * len(centres) + edges, np.linalg.norm([centres, centres - cohort], axis=2)


def _centre(prototypes: np.ndarray) -> np.ndarray:
    """Near copies share one weight, so each way in which a scene sounds counts alike, however long it was taught."""
    directions = unit_rows(prototypes[:, VIEWS["lda"]])
    return np.average(prototypes, 0, 1 / ((directions @ directions.T).clip(0) ** _SHARPNESS).sum(1))

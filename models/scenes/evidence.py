"""How well a stretch of audio fits each taught scene."""

from collections.abc import Sequence

import numpy as np

from ...kernels.hsmm import ForwardFilter, Hsmm
from ...kernels.products import row_products, unit_rows
from .model import SceneModel
from .priors import ScenePriors
from .space import Space, lengths, loudness

_N_AGES = 16
_USUAL_RATIO = 10  # log likelihood ratios beyond this count ever less, so that no hop decides alone
_SAME_DB, _OTHER_DB = 6, 14  # a smaller difference of level says nothing, and a larger one nothing more
_STRANGERS = 4  # what the taught scenes share is taken to be the house's own once there are more than this many
# Before anything is heard, the odds of one taught scene against all untaught ones are 1 / n_scenes ** this.
_CROWDING = 0.6


class SceneScorer:
    """Turns hops into observations, and means of observations into evidence for a Calibrator.

    An observation is a hop's direction, log radius and level, its log likelihood ratio under each scene's HSMM, and
    its ripples. Counts enter the evidence through bounded functions, so none lies far from those a Calibrator knows.
    """

    def __init__(self, models: Sequence[SceneModel], space: Space, anywhere: Hsmm) -> None:
        self._space, self._n_scenes = space, len(models)
        edges = np.cumsum([0, len(space.basis), 1, 1, len(models)]).tolist()
        self._parts = list(map(slice, edges, [*edges[1:], None]))
        self._levels_db = np.array([model.level_db for model in models])
        self._filter = ForwardFilter(anywhere, *models, n_ages=_N_AGES)
        centres = np.array([model.centre for model in models])
        self._aims = unit_rows(np.concatenate([centres, *(model.means for model in models)], dtype=np.float32))
        self._first_states = np.cumsum([len(models), *(len(model.means) for model in models[:-1])])
        self._centres = _Peculiarities(centres)
        self._ripples = _Peculiarities(np.array([model.ripples for model in models]))
        own = [(lengths(model.centre), model.log_radius, model.n_hops**-0.5, 1 / len(models)) for model in models]
        self._traits = np.column_stack([np.array(own), self._centres.sizes, self._ripples.sizes])

    def reset(self) -> None:
        self._filter.reset()

    def observe(self, features: np.ndarray) -> np.ndarray:
        """The next hops of a stream, (n_hops, n_features) -> (n_hops, n_dims + 2 + n_scenes + n_ripples)."""
        directions, log_radii, ripples = self._space.place(features)
        likelihoods = self._filter.push(directions)
        ratios = np.arcsinh((likelihoods[:, 1:] - likelihoods[:, :1]) / _USUAL_RATIO)
        gauges = np.column_stack([log_radii, loudness(features)])
        return np.concatenate([directions, gauges, ratios, ripples], 1, dtype=np.float32)

    def evidence(self, means: np.ndarray, n_hops: np.ndarray) -> np.ndarray:
        """The mean observations of some stretches, and their lengths -> (n_stretches, n_scenes, n_evidence)."""
        directions, log_radii, levels_db, ratios, ripples = (means[:, part] for part in self._parts)
        steadiness = lengths(directions)[:, None]
        cosines = row_products(directions / steadiness, self._aims)
        columns = (
            ratios,
            cosines[:, : self._n_scenes],
            np.maximum.reduceat(cosines, self._first_states, axis=1),
            *self._centres.compare(directions),
            *self._ripples.compare(ripples),
            abs(levels_db - self._levels_db).clip(_SAME_DB, _OTHER_DB),
            steadiness,
            log_radii,
            n_hops[:, None] ** -0.5,
        )
        out = np.empty((*ratios.shape, len(columns) + self._traits.shape[1]), np.float32)
        for k, column in enumerate(columns):
            out[..., k] = column
        out[..., len(columns) :] = self._traits
        return out

    def evidence_of(self, recordings: Sequence[np.ndarray]) -> np.ndarray:
        """The evidence of separate recordings' features, each heard from its start."""
        means = []
        for features in recordings:
            self.reset()
            means.append(self.observe(features).mean(0))
        return self.evidence(np.array(means), np.array([len(features) for features in recordings]))


class _Peculiarities:
    """One vector for each scene, less what they all share: the microphone, the room and its hum tell none apart."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._shared = vectors.sum(0) / (len(vectors) + _STRANGERS)
        self.sizes = lengths(vectors - self._shared)
        self._aims = unit_rows(vectors - self._shared)

    def compare(self, heard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cosines, (n_heard, n_scenes), and the sizes, (n_heard, 1), of what is peculiar in `heard`."""
        peculiar = heard - self._shared
        sizes = lengths(peculiar)[:, None]
        return row_products(peculiar, self._aims) / sizes, sizes


def log_ratios(models: Sequence[SceneModel], recordings: Sequence[np.ndarray], priors: ScenePriors) -> np.ndarray:
    """(n_recordings, n_scenes): how much likelier each recording is in each scene than in an untaught one."""
    return priors.verdict(SceneScorer(models, priors.space, priors.anywhere).evidence_of(recordings))


def log_chances(ratios: np.ndarray) -> np.ndarray:
    """(n_stretches, n_scenes) log ratios -> (n_stretches, n_scenes + 1) log probabilities, "unknown" last."""
    odds = np.zeros((len(ratios), ratios.shape[1] + 1))
    odds[:, :-1] = ratios - _CROWDING * np.log(ratios.shape[1])
    return odds - np.logaddexp.reduce(odds, axis=1, keepdims=True)

"""How well a stretch of audio fits each taught scene."""

from collections.abc import Sequence

import numpy as np

from ...kernels.hsmm import ForwardFilter, Hsmm
from ...kernels.mfcc import project
from .model import SceneModel
from .priors import ScenePriors
from .space import Space, lengths, unit

_N_AGES = 16
_USUAL_RATIO = 10  # log likelihood ratios beyond this count ever less, so that no hop decides alone


class Witness:
    """Turns hops into observations, and means of observations into evidence for a Verdict.

    An observation is a hop's direction, its log radius, and its log likelihood ratio under each scene's HSMM.
    """

    def __init__(self, models: Sequence[SceneModel], space: Space, anywhere: Hsmm) -> None:
        self._space = space
        self.n_dims = space.basis.shape[1]
        self._filter = ForwardFilter(anywhere, *models, n_ages=_N_AGES)
        centres = np.array([model.centre for model in models])
        self._aims = np.asfortranarray(unit(np.concatenate([centres, *(model.means for model in models)])).T, "f4")
        self._first_states = np.cumsum([len(models), *(len(model.means) for model in models[:-1])])
        self._traits = np.array([(lengths(m.centre), m.log_radius, np.log(m.n_hops)) for m in models], np.float32)

    def reset(self) -> None:
        self._filter.reset()

    def observe(self, textures: np.ndarray) -> np.ndarray:
        """The next hops of a stream, (n_hops, n_measures) -> (n_hops, n_dims + 1 + n_scenes)."""
        directions, log_radii = self._space.place(textures)
        likelihoods = self._filter.push(directions)
        ratios = np.arcsinh((likelihoods[:, 1:] - likelihoods[:, :1]) / _USUAL_RATIO)
        return np.concatenate([directions, log_radii[:, None], ratios], 1, dtype=np.float32)

    def evidence(self, means: np.ndarray, n_hops: np.ndarray) -> np.ndarray:
        """The mean observations of some stretches, and their lengths -> (n_stretches, n_scenes, n_evidence)."""
        directions, log_radii, ratios = np.split(means, [self.n_dims, self.n_dims + 1], axis=1)
        steadiness = lengths(directions)[:, None]
        cosines = project(directions / steadiness, self._aims)
        out = np.empty((*ratios.shape, 9), np.float32)
        out[..., 0] = ratios
        out[..., 1] = cosines[:, : len(self._traits)]
        out[..., 2] = np.maximum.reduceat(cosines, self._first_states, axis=1)
        out[..., 3], out[..., 4], out[..., 5] = steadiness, log_radii, np.log(n_hops)[:, None]
        out[..., 6:] = self._traits
        return out

    def evidence_of(self, recordings: Sequence[np.ndarray]) -> np.ndarray:
        """The evidence of separate recordings' textures, each heard from its start."""
        means = []
        for textures in recordings:
            self.reset()
            means.append(self.observe(textures).mean(0))
        return self.evidence(np.array(means), np.array([len(textures) for textures in recordings]))


def log_ratios(models: Sequence[SceneModel], recordings: Sequence[np.ndarray], priors: ScenePriors) -> np.ndarray:
    """(n_recordings, n_scenes): how much likelier each recording is in each scene than in an untaught one."""
    return priors.verdict(Witness(models, priors.space, priors.anywhere).evidence_of(recordings))


# The log odds of any one taught scene against all untaught ones, before anything is heard.
_PRIOR_LOG_ODDS = -1.0


def log_chances(ratios: np.ndarray) -> np.ndarray:
    """(n_stretches, n_scenes) log ratios -> (n_stretches, n_scenes + 1) log probabilities, "unknown" last."""
    odds = np.zeros((len(ratios), ratios.shape[1] + 1))
    odds[:, :-1] = ratios + _PRIOR_LOG_ODDS
    return odds - np.logaddexp.reduce(odds, axis=1, keepdims=True)

"""Two logistic regressions on a window of audio: whether a taught scene is heard, and which."""

from collections.abc import Sequence

import numpy as np

from ...kernels.hsmm import ForwardFilter
from ...kernels.products import row_products, unit_rows
from .embeddings import SceneEncoder
from .features import MFCC_FRAMES
from .model import SceneModel
from .priors import ScenePriors
from .ripple_match import Ripples
from .views import LDA, LEVEL_DB, N_COLUMNS, RIPPLES, mfcc_frames, views_of

_N_AGES = 16  # durations are geometric from here on
_USUAL_RATIO = 10  # log likelihood ratios beyond this count ever less, so that no hop decides alone
_LARGEST_DB = 20  # a larger difference of level says nothing more
_TAUGHT_HOPS = 30, 210  # a scene that was taught for less is given no more latitude, and one for longer no less
# Within a match, against 1 for the fine embedding and for the texture.
_RIPPLE_WEIGHT, _WEIGHT_PER_DB = 1.5, 0.03
_STAND_IN = 0.5  # the embedding and the texture count this much more where there are no ripples

EVIDENCE = "source", "likelihood", "match", "heard windows", "taught hops", "constant"
CHOICE, PRESENCE = slice(0, 3), slice(2, None)  # what each regression reads


class SceneScorer:
    """Turns hops into observations, and the mean observations of a window, with its embedding, into probabilities.

    An observation is a hop's views, and then its log likelihood ratio under each scene's HSMM.

    A scene's match is that of its best prototype, and counts the room's ripples and level too. Its source score leaves
    the room out: it is from YAMNet's middle layers, or else from the fine embedding and the texture.
    """

    def __init__(self, models: Sequence[SceneModel], priors: ScenePriors, encoder: SceneEncoder) -> None:
        self._priors, self._choice, self._n_middle = priors, getattr(priors.rules, encoder.name), encoder.n_middle
        self._filter = ForwardFilter(priors.background, *models, n_ages=_N_AGES)
        prototypes, n_hops = zip(*map(_with_mean, models), strict=True)
        self._firsts, rows = np.cumsum([0, *map(len, prototypes[:-1])]), np.concatenate(prototypes)
        self._textures, self._levels_db = rows[:, LDA], rows[:, LEVEL_DB]
        self._ripples = Ripples(rows[:, RIPPLES], np.concatenate(n_hops))
        self._middle, fine = np.hsplit(rows[:, N_COLUMNS:], [self._n_middle])
        self._fine = unit_rows(fine)
        self._taught = np.clip([model.n_hops.sum() for model in models], *_TAUGHT_HOPS) ** -0.5

    def reset(self) -> None:
        self._filter.reset()

    def observe(self, features: np.ndarray) -> np.ndarray:
        """The next hops of a stream, (n_hops, n_features) -> (n_hops, N_COLUMNS + n_scenes)."""
        frames = self._filter.push(mfcc_frames(features))
        likelihoods = frames.reshape(len(features), MFCC_FRAMES, frames.shape[1]).sum(1)
        ratios = np.arcsinh((likelihoods[:, 1:] - likelihoods[:, :1]) / _USUAL_RATIO)
        return np.concatenate([views_of(features, self._priors), ratios], 1, dtype=np.float32)

    def evidence(self, means: np.ndarray, n_hops: np.ndarray, embedding: np.ndarray, n_windows: int) -> np.ndarray:
        """Some windows' mean observations and lengths -> (len(means), n_scenes, len(EVIDENCE)).

        They share `embedding`, which is a mean of `n_windows`.
        """
        middle, fine = embedding[None, : self._n_middle], embedding[None, self._n_middle :]
        sounds = row_products(unit_rows(fine), self._fine) - _distances(means[:, LDA], self._textures)
        ripples = Ripples(means[:, RIPPLES], n_hops)
        gaps_db = np.minimum(abs(means[:, LEVEL_DB, None] - self._levels_db), _LARGEST_DB)
        rooms = _RIPPLE_WEIGHT * ripples.match(self._ripples) - _WEIGHT_PER_DB * gaps_db
        columns = (
            self._best(-_distances(middle, self._middle) if self._n_middle else sounds),
            means[:, N_COLUMNS:],
            self._best(sounds * (1 + _STAND_IN * ripples.absence(self._ripples)) + rooms),
            n_windows**-0.5,
            self._taught,
            1,
        )
        evidence = np.empty((len(means), len(self._firsts), len(EVIDENCE)))
        for k, column in enumerate(columns):
            evidence[..., k] = column
        return evidence

    def evidence_of(self, features: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        """Of one separate recording that is heard from its start, and of some of its embeddings."""
        self.reset()
        means = self.observe(features).mean(0, keepdims=True)
        return self.evidence(means, np.array([len(features)]), embeddings.mean(0), len(embeddings))[0]

    def log_probabilities(self, evidence: np.ndarray) -> np.ndarray:
        """(..., n_scenes, len(EVIDENCE)) -> (..., n_scenes + 1), with "unknown" last."""
        odds = np.logaddexp.reduce((evidence[..., PRESENCE] * self._priors.rules.presence).sum(-1), -1, keepdims=True)
        choices = (evidence[..., CHOICE] * self._choice).sum(-1)
        choices -= np.logaddexp.reduce(choices, -1, keepdims=True)
        return np.concatenate([choices - np.logaddexp(0, -odds), -np.logaddexp(0, odds)], -1)

    def _best(self, scores: np.ndarray) -> np.ndarray:
        """(n, n_prototypes) -> (n, n_scenes)."""
        return np.maximum.reduceat(scores, self._firsts, 1)


def _with_mean(model: SceneModel) -> tuple[np.ndarray, np.ndarray]:
    """Its prototypes and their mean, and how many hops each is the mean of."""
    if len(model.prototypes) == 1:
        return model.prototypes, model.n_hops
    return np.vstack([model.prototypes, model.prototypes.mean(0)]), np.append(model.n_hops, model.n_hops.sum())


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mean of an unsteady sound is short, so a distance allows it more than a cosine would."""
    return np.sqrt(np.square(rows[:, None] - others).sum(-1))

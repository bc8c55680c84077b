"""One taught scene: an HSMM of its MFCCs, and the means of its views and embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...kernels.hsmm import Hsmm
from ...kernels.hsmm_gibbs import HsmmPrior, learn_hsmm
from .features import EMBEDDING
from .priors import MfccCovariances, ScenePriors
from .views import LDA, mfcc_frames, views_of

STRETCH_HOPS = 42  # about 10 s
_MOST_STRETCHES = 60  # more than these teach nothing more
_MOST_PROTOTYPES = 8
_MOST_STATES = 6
_N_SWEEPS = 6
_COVARIANCE_FRAMES = 150  # the prior covariance weighs as much as this many frames of a state
_MEAN_FRAMES = 3.0  # and the examples' mean as much as this many
_DURATION_RATE = (15.0, 2.0)  # the paper's segments of 0.6 s
_TRANSITION_WEIGHT = (1.0, 0.25)


@dataclass(frozen=True)
class SceneModel(Hsmm):
    prototypes: np.ndarray  # (n_prototypes, n_columns), the mean views and embedding of each way in which it sounds
    n_hops: np.ndarray  # (n_prototypes,), how many each is the mean of


def learn_scene(stretches: Sequence[np.ndarray], priors: ScenePriors) -> SceneModel:
    """From the features of stretches of about 10 s, each (n_hops, n_features). Deterministic."""
    n_hops = np.array([len(stretch) for stretch in stretches])
    hsmm = learn_mfcc_hsmm(stretches, priors.covariances, min(_MOST_STATES, 2 + round(n_hops.sum() / STRETCH_HOPS)))
    means = [np.hstack([views_of(stretch, priors), stretch[:, EMBEDDING]]).mean(0) for stretch in stretches]
    prototypes, n_hops = _merge(np.array(means), n_hops)
    return SceneModel(**vars(hsmm), prototypes=prototypes, n_hops=n_hops)


def learn_mfcc_hsmm(recordings: Sequence[np.ndarray], covariances: MfccCovariances, n_states: int) -> Hsmm:
    """Each state is then widened by what changes between days, which a few recordings cannot show."""
    sequences = [mfcc_frames(features) for features in recordings]
    prior = HsmmPrior(
        n_states=n_states,
        mean=np.concatenate(sequences).mean(0),
        mean_strength=_MEAN_FRAMES,
        scale=covariances.within * _COVARIANCE_FRAMES,
        freedom=_COVARIANCE_FRAMES + len(covariances.within) + 1,
        duration_rate=_DURATION_RATE,
        transition_weight=_TRANSITION_WEIGHT,
    )
    hsmm = learn_hsmm(sequences, prior, _N_SWEEPS, np.random.default_rng(0))
    return replace(hsmm, precisions=np.linalg.inv(np.linalg.inv(hsmm.precisions) + covariances.between))


def spread_indices(count: int, most: int = _MOST_STRETCHES) -> list[int]:
    return np.linspace(0, count - 1, min(most, count)).round().astype(int).tolist()


def sample_stretches(features: np.ndarray, n_examples: int) -> list[np.ndarray]:
    """One example's share of the stretches, evenly spread, so that a long example drowns no short one."""
    stretches = np.array_split(features, max(1, round(len(features) / STRETCH_HOPS)))
    return [stretches[k].copy() for k in spread_indices(len(stretches), max(1, _MOST_STRETCHES // n_examples))]


def _merge(means: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Agglomerative clustering by Ward's criterion."""
    while len(means) > _MOST_PROTOTYPES:
        points = means[:, LDA]
        costs = np.square(points[:, None] - points).sum(-1) / (1 / counts[:, None] + 1 / counts)
        np.fill_diagonal(costs, np.inf)
        kept, gone = divmod(int(costs.argmin()), len(means))
        means[kept] = np.average(means[[kept, gone]], 0, counts[[kept, gone]])
        counts[kept] += counts[gone]
        means, counts = np.delete(means, gone, 0), np.delete(counts, gone)
    return means, counts

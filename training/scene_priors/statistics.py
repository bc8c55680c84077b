"""The scene priors that need no gradient descent. `scenes` holds the features of each scene's recordings."""

from collections.abc import Sequence

import numpy as np

from ...kernels.hsmm import Hsmm
from ...models.scenes.features import TEXTURE
from ...models.scenes.model import learn_mfcc_hsmm, spread_indices
from ...models.scenes.priors import Linear, MfccCovariances
from ...models.scenes.views import N_LDA, mfcc_frames

Clips = Sequence[np.ndarray]  # each (n_hops, n_features)

_POOLED_HOPS = 10  # the discriminants are fitted to means over this long
_BACKGROUND_STATES, _BACKGROUND_CLIPS = 4, 200


def learn_lda(scenes: Sequence[Clips]) -> Linear:
    """Whiten what varies within a scene, and keep the directions in which scenes then differ most."""
    groups = [np.concatenate([_pooled(clip[:, TEXTURE]) for clip in clips]) for clips in scenes]
    rows = np.concatenate(groups, dtype=float)
    total = np.cov(rows.T)
    ridge = np.diag(total.diagonal()) / len(scenes)  # the fewer the scenes, the less they tell
    whitener = np.linalg.inv(np.linalg.cholesky(_covariance_within(groups) + ridge)).T
    variances, axes = (part[..., -N_LDA:] for part in np.linalg.eigh(whitener.T @ total @ whitener))
    basis = whitener @ axes * np.sqrt(variances / (variances + 2))  # axes that hardly tell scenes apart count less
    return Linear(np.ascontiguousarray(basis.T, np.float32), (-rows.mean(0) @ basis).astype(np.float32))


def learn_covariances(scenes: Sequence[Clips]) -> MfccCovariances:
    means = [np.array([mfcc_frames(clip).mean(0) for clip in clips]) for clips in scenes]
    return MfccCovariances(_covariance_within([mfcc_frames(clips[0]) for clips in scenes]), _covariance_within(means))


def learn_background(scenes: Sequence[Clips], covariances: MfccCovariances) -> Hsmm:
    clips = [scenes[k][0] for k in spread_indices(len(scenes), _BACKGROUND_CLIPS)]
    return learn_mfcc_hsmm(clips, covariances, _BACKGROUND_STATES)


def _covariance_within(groups: Sequence[np.ndarray]) -> np.ndarray:
    offsets = np.concatenate([rows - rows.mean(0) for rows in groups], dtype=float)
    return offsets.T @ offsets / len(offsets)


def _pooled(clip: np.ndarray) -> np.ndarray:
    return clip[len(clip) % _POOLED_HOPS :].reshape(-1, _POOLED_HOPS, clip.shape[1]).mean(1)

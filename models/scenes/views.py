"""Each hop as the vectors whose means are compared with a scene's."""

import numpy as np

from ...kernels.products import unit_rows
from ...kernels.ripple import N_RIPPLES
from .features import LEVEL_DB, MFCC, MFCC_DIMS, RIPPLES, TEXTURE
from .priors import ScenePriors

N_LDA, N_EMBEDDING = 64, 48
VIEWS = {
    "lda": slice(0, N_LDA),
    "embedding": slice(N_LDA, N_LDA + N_EMBEDDING),
    "ripples": slice(N_LDA + N_EMBEDDING, N_LDA + N_EMBEDDING + N_RIPPLES),
}
LEVEL = VIEWS["ripples"].stop
N_COLUMNS = LEVEL + 1


def views_of(features: np.ndarray, priors: ScenePriors) -> np.ndarray:
    """(n_hops, n_features) -> (n_hops, N_COLUMNS). Each view is bounded, so that no bang outweighs the other hops."""
    texture = np.ascontiguousarray(features[:, TEXTURE])
    parts = unit_rows(priors.lda(texture)), unit_rows(priors.embedding(texture)), features[:, RIPPLES]
    return np.concatenate([*parts, features[:, LEVEL_DB, None]], 1)


def mfcc_frames(features: np.ndarray) -> np.ndarray:
    return features[:, MFCC].reshape(-1, MFCC_DIMS)

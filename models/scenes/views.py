"""Each hop as the vectors whose means are compared with a scene's."""

import numpy as np

from ...kernels.products import unit_rows
from ...kernels.ripple import N_RIPPLES
from . import features as columns
from .priors import ScenePriors

N_LDA = 64

# The columns of a hop's views. Those of an example go on with its embedding.
LDA = slice(0, N_LDA)
RIPPLES = slice(N_LDA, N_LDA + N_RIPPLES)
LEVEL_DB = RIPPLES.stop
N_COLUMNS = LEVEL_DB + 1


def views_of(features: np.ndarray, priors: ScenePriors) -> np.ndarray:
    """(n_hops, n_features) -> (n_hops, N_COLUMNS). Each view is bounded, so that no bang outweighs the other hops."""
    texture = unit_rows(priors.lda(features[:, columns.TEXTURE]))
    return np.concatenate([texture, features[:, columns.RIPPLES], features[:, columns.LEVEL_DB, None]], 1)


def mfcc_frames(features: np.ndarray) -> np.ndarray:
    return features[:, columns.MFCC].reshape(-1, columns.MFCC_DIMS)

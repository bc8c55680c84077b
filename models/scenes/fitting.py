"""Teaching scenes from recordings."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import RecordingError
from ...kernels.timing import HOP, RATE
from .features import features_of
from .model import SceneModel, learn_scene, sample_stretches, spread_indices
from .priors import SHIPPED, shipped_priors

__all__ = ["SceneModel", "SceneStudy", "fingerprint", "fit_scene", "study_scene"]

SHORTEST_S = 3


@dataclass(frozen=True)
class SceneStudy:
    features: np.ndarray  # (n_hops, n_features)


@functools.cache
def fingerprint() -> str:
    """Changes whenever a stored study or model would be out of date."""
    files = [SHIPPED, *sorted(SHIPPED.parent.glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def study_scene(samples: np.ndarray) -> SceneStudy:
    """One example, 16 kHz mono. Digital silence is no part of the scene."""
    features = features_of(samples)
    if len(samples) >= HOP and not len(features):
        raise RecordingError("It is silent. Check that the microphone is not muted, and record it again.")
    if len(features) < SHORTEST_S * RATE // HOP:
        raise RecordingError(f"It holds under {SHORTEST_S} s of sound, too short for a scene. Record 10 s or more.")
    return SceneStudy(features)


def fit_scene(studies: Sequence[SceneStudy]) -> SceneModel:
    """`studies` may load each on demand: a bounded number are read, one at a time."""
    chosen = spread_indices(len(studies))
    stretches = [stretch for k in chosen for stretch in sample_stretches(studies[k].features, len(chosen))]
    return learn_scene(stretches, shipped_priors())

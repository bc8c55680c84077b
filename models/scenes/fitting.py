"""Teaching scenes from recordings."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import RecordingError
from ...kernels.timing import HOP, RATE
from .evidence import log_chances, log_ratios
from .model import SceneModel, learn_scene, stretches
from .priors import SHIPPED, shipped_priors
from .space import features_of, is_silent

__all__ = ["UNKNOWN", "SceneModel", "SceneStudy", "fingerprint", "fit_scene", "rate_scene", "study_scene"]

UNKNOWN = "unknown"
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
    """One example, 16 kHz mono. Digital silence at its ends is no part of the scene."""
    features = features_of(samples)
    heard = np.flatnonzero(~is_silent(features))
    if len(features) and not len(heard):
        raise RecordingError("It is silent. Check that the microphone is not muted, and record it again.")
    features = features[heard[0] : heard[-1] + 1] if len(heard) else features
    if len(features) < SHORTEST_S * RATE // HOP:
        raise RecordingError(f"It holds under {SHORTEST_S} s of sound, too short for a scene. Record 10 s or more.")
    return SceneStudy(features)


def fit_scene(studies: Sequence[SceneStudy]) -> SceneModel:
    priors = shipped_priors()
    return learn_scene([study.features for study in studies], priors.space, priors.spread)


def rate_scene(models: Mapping[str, SceneModel], study: SceneStudy) -> dict[str, float]:
    """The probability of each scene, and of "unknown", averaged over the recording's stretches of ten seconds."""
    if not models:
        return {UNKNOWN: 1.0}
    ratios = log_ratios(list(models.values()), stretches(study.features), shipped_priors())
    return dict(zip([*models, UNKNOWN], np.exp(log_chances(ratios)).mean(0).tolist(), strict=True))

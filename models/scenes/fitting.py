"""Teaching scenes from recordings."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...kernels.timing import HOP, RATE
from ..errors import RecordingError
from .evidence import log_chances, log_ratios
from .model import SceneModel, learn_scene, stretches
from .priors import SHIPPED, shipped_priors
from .space import is_silent, textures_of

__all__ = ["UNKNOWN", "SceneModel", "SceneStudy", "fingerprint", "fit_scene", "rate_scene", "study_scene"]

UNKNOWN = "unknown"
SHORTEST_S = 3


@dataclass(frozen=True)
class SceneStudy:
    textures: np.ndarray  # (n_hops, n_measures)


@functools.cache
def fingerprint() -> str:
    """Changes whenever a stored study or model would be out of date."""
    files = [SHIPPED, *sorted(SHIPPED.parent.glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def study_scene(samples: np.ndarray) -> SceneStudy:
    """One example, 16 kHz mono. Digital silence at its ends is no part of the scene."""
    textures = textures_of(samples)
    heard = np.flatnonzero(~is_silent(textures))
    if len(textures) and not len(heard):
        raise RecordingError("It is silent. Check that the microphone is not muted, and record it again.")
    textures = textures[heard[0] : heard[-1] + 1] if len(heard) else textures
    if len(textures) < SHORTEST_S * RATE // HOP:
        raise RecordingError(f"It holds under {SHORTEST_S} s of sound, too short for a scene. Record 10 s or more.")
    return SceneStudy(textures)


def fit_scene(studies: Sequence[SceneStudy]) -> SceneModel:
    priors = shipped_priors()
    return learn_scene([study.textures for study in studies], priors.space, priors.spread)


def rate_scene(models: Mapping[str, SceneModel], study: SceneStudy) -> dict[str, float]:
    """The probability of each scene, and of "unknown", averaged over the recording's stretches of ten seconds."""
    if not models:
        return {UNKNOWN: 1.0}
    ratios = log_ratios(list(models.values()), stretches(study.textures), shipped_priors())
    return dict(zip([*models, UNKNOWN], np.exp(log_chances(ratios)).mean(0).tolist(), strict=True))

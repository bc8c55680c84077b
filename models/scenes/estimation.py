"""Teaching scenes from recordings."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import RecordingError
from ...kernels.timing import HOP, RATE
from .embeddings import SceneEncoder
from .features import Hops, hops_of
from .model import SceneModel, learn_scene, sample_stretches, spread_indices
from .priors import SHIPPED, shipped_priors

__all__ = ["SceneFeatures", "SceneModel", "fingerprint", "fit_scene", "scene_features", "usable_hops"]

SHORTEST_S = 3


@dataclass(frozen=True)
class SceneFeatures:
    features: np.ndarray  # (n_hops, n_features + the embedding's width)


@functools.cache
def fingerprint() -> str:
    """Of the priors."""
    return hashlib.sha256(SHIPPED.read_bytes()).hexdigest()


def usable_hops(samples: np.ndarray) -> Hops:
    """Of one example, 16 kHz mono, without its digital silence. Raises RecordingError if it teaches nothing."""
    hops = hops_of(samples)
    if len(samples) >= HOP and not len(hops.features):
        raise RecordingError("It is silent. Check that the microphone is not muted, and record it again.")
    if len(hops.features) < SHORTEST_S * RATE // HOP:
        raise RecordingError(f"It holds under {SHORTEST_S} s of sound, too short for a scene. Record 10 s or more.")
    return hops


def scene_features(samples: np.ndarray, encoder: SceneEncoder) -> SceneFeatures:
    hops = usable_hops(samples)
    return SceneFeatures(np.hstack([hops.features, encoder.embed_each_hop(hops)]))


def fit_scene(examples: Sequence[SceneFeatures]) -> SceneModel:
    """`examples` may load each on demand: a bounded number are read, one at a time."""
    chosen = spread_indices(len(examples))
    stretches = [stretch for k in chosen for stretch in sample_stretches(examples[k].features, len(chosen))]
    return learn_scene(stretches, shipped_priors())

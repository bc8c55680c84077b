"""Teaching scenes in tests."""

import functools

import numpy as np

from earmark.models.events.encoding.views import Views
from earmark.models.scenes.embeddings import SceneEncoder
from earmark.models.scenes.estimation import scene_features
from earmark.models.scenes.features import EMBEDDING
from earmark.models.scenes.scorer import SceneScorer


@functools.cache
def scene_encoder(yamnet=None):
    return SceneEncoder(Views(["builtin"], yamnet))


def example(encoder, place, seconds=10, seed=0):
    return scene_features(place(np.random.default_rng(seed), seconds), encoder)


def probabilities(encoder, models, heard, priors):
    """Of each model, and then of "unknown"."""
    scorer = SceneScorer(models, priors, encoder)
    return np.exp(scorer.log_probabilities(scorer.evidence_of(heard.features, heard.features[::16, EMBEDDING])))

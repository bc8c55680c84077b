"""Teaching scenes in tests."""

import functools

import numpy as np

from earmark.models.events.encoding.views import Views
from earmark.models.scenes.embeddings import SceneEncoder
from earmark.models.scenes.estimation import scene_features


@functools.cache
def encoder(yamnet=None):
    return SceneEncoder(Views(["builtin"], yamnet))


def example(place, seconds=10, seed=0, yamnet=None):
    return scene_features(place(np.random.default_rng(seed), seconds), encoder(yamnet))

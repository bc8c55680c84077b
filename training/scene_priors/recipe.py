"""Simulates the houses, and learns each part of the priors from them in turn."""

from dataclasses import replace

import numpy as np

from ...models.scenes.features import TEXTURE
from ...models.scenes.priors import Mlp, ScenePriors
from .material import Material
from .networks import learn_calibrator, learn_embedding
from .simulation import invent_look_alikes
from .statistics import learn_background, learn_covariances, learn_lda
from .trials import run_trials, simulate_houses

N_HOUSES = 120
_SEEDS = (65, 66, 67)
_STEPS_PER_HOUSE = 5
_UNTRAINED = Mlp(*[np.empty(0)] * 4)


def simulate(material: Material, n_houses: int) -> tuple[np.ndarray, np.ndarray]:
    """Houses made of most kinds of sound, and as many made of the held-out kinds, a quarter of them look-alikes."""
    most, held_out = material.split()
    first, second, third = map(np.random.default_rng, _SEEDS)
    usual = simulate_houses(held_out, n_houses - n_houses // 4, second)
    alike = simulate_houses(held_out, n_houses // 4, third, invent_look_alikes)
    return simulate_houses(most, n_houses, first), np.concatenate([usual, alike])


def learn_views(houses: np.ndarray) -> ScenePriors:
    """All but the calibrator."""
    scenes = list(houses.reshape(-1, *houses.shape[2:]))
    covariances = learn_covariances(scenes)
    embedding = learn_embedding(houses[..., TEXTURE], _STEPS_PER_HOUSE * len(houses))
    return ScenePriors(learn_lda(scenes), embedding, covariances, learn_background(scenes, covariances), _UNTRAINED)


def learn_priors(houses: np.ndarray, held_out: np.ndarray) -> ScenePriors:
    """The calibrator learns from sounds that are new to the views, as a user's are. Then the views learn from all."""
    trials = run_trials(held_out, learn_views(houses), np.random.default_rng(0))
    calibrator = learn_calibrator(trials.evidence, trials.answers, trials.weights)
    return replace(learn_views(np.concatenate([houses, held_out])), calibrator=calibrator)

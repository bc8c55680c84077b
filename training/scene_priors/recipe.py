"""Simulates the houses, and learns each part of the priors from them in turn."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...models.events.encoding.views import Views
from ...models.scenes.embeddings import SceneEncoder
from ...models.scenes.features import hops_of
from ...models.scenes.priors import Rules, ScenePriors
from .material import Material
from .rules import Trial, fit_rules, run_trials
from .simulation import simulate_houses
from .statistics import learn_background, learn_covariances, learn_lda

N_HOUSES = 96
_VIEW_SEED, _RULE_SEED = 65, 66


def learn_views(material: Material, n_houses: int) -> ScenePriors:
    """All but the rules. None of it depends on an encoder."""
    houses = simulate_houses(material, n_houses, np.random.default_rng(_VIEW_SEED))
    scenes = [[hops_of(samples).features for samples in days] for house in houses for days in house]
    covariances, unfitted = learn_covariances(scenes), Rules(*np.empty((3, 0)))
    return ScenePriors(learn_lda(scenes), covariances, learn_background(scenes, covariances), unfitted)


def learn_rules(material: Material, n_houses: int, priors: ScenePriors, builtin: Path, yamnet: Path) -> ScenePriors:
    """From other houses than the views'. `builtin` is the folder of the encoder's weights."""
    encoders = [SceneEncoder(Views(["builtin"], file, builtin)) for file in (None, yamnet)]
    rng, trials = np.random.default_rng(_RULE_SEED), defaultdict[str, list[Trial]](list)
    for house in simulate_houses(material, n_houses, rng):
        for encoder in encoders:
            trials[encoder.name] += run_trials(house, priors, encoder, rng)
    return replace(priors, rules=fit_rules(trials))

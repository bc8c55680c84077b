"""Teaches the scenes of simulated houses, hears them on other days, and fits the rules to the outcomes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ...models.scenes.embeddings import SceneEncoder
from ...models.scenes.estimation import scene_features
from ...models.scenes.features import EMBEDDING, LEVEL_DB
from ...models.scenes.model import learn_scene, spread_indices
from ...models.scenes.priors import Rules, ScenePriors
from ...models.scenes.sampling import MOST_WINDOWS
from ...models.scenes.scorer import CHOICE, EVIDENCE, PRESENCE, SceneScorer, log_choices, log_odds
from ...models.scenes.tracker import SHORTEST_HOPS
from .simulation import CLIP_HOPS, N_SCENES, N_TAUGHT_DAYS, House

_TRIALS_PER_HOUSE = 8
# The prior of "unknown", at which real places are named about as often as untaught ones are rejected.
_UNTAUGHT_SHARE = 0.32
_RIDGE = 1e-3


class Trial(NamedTuple):
    evidence: np.ndarray  # (n_taught, len(EVIDENCE))
    answer: int  # the scene that was heard, or -1


def run_trials(house: House, priors: ScenePriors, encoder: SceneEncoder, rng: np.random.Generator) -> Iterator[Trial]:
    """Some of the house's scenes are taught, briefly or well. The others, in the same room, are untaught."""
    scenes = [[scene_features(samples, encoder).features for samples in days] for days in house]
    brief = [learn_scene([days[0][: rng.choice([CLIP_HOPS, 20], p=[0.85, 0.15])]], priors) for days in scenes]
    thorough = [learn_scene(days[: rng.integers(2, N_TAUGHT_DAYS + 1)], priors) for days in scenes]
    for _ in range(_TRIALS_PER_HOUSE):
        order, n_taught, thorough_chance = rng.permutation(N_SCENES), rng.integers(1, N_SCENES), rng.choice([0, 0.3, 1])
        models = [thorough[k] if rng.random() < thorough_chance else brief[k] for k in order[:n_taught]]
        scorer = SceneScorer(models, priors, encoder)
        gain_db = rng.uniform(-24, 24) if rng.random() < 0.25 else 0  # since the scenes were taught
        for place, k in enumerate(order):
            for day in scenes[k][N_TAUGHT_DAYS:]:
                heard = day[: rng.integers(SHORTEST_HOPS, CLIP_HOPS + 1)].copy()
                heard[:, LEVEL_DB] += gain_db
                windows = spread_indices(len(heard), rng.integers(1, MOST_WINDOWS + 1))
                evidence = scorer.evidence_of(heard, heard[windows, EMBEDDING])
                yield Trial(evidence, place if place < n_taught else -1)


def fit_rules(trials: Mapping[str, Sequence[Trial]]) -> Rules:
    """From each encoder's trials. The evidence of presence is the same for both."""
    presence = _fit(_presence_losses, len(EVIDENCE[PRESENCE]), [trial for own in trials.values() for trial in own])
    return Rules(presence, **{name: _fit(_choice_losses, len(EVIDENCE[CHOICE]), own) for name, own in trials.items()})


def _presence_losses(weights: np.ndarray, evidence: np.ndarray, answers: np.ndarray) -> np.ndarray:
    odds, n_taught = log_odds(evidence, weights)[:, 0], evidence.shape[1]
    taught = np.logaddexp(0, -odds) * (1 - _UNTAUGHT_SHARE) / n_taught
    return np.where(answers < 0, np.logaddexp(0, odds) * _UNTAUGHT_SHARE / (N_SCENES - n_taught), taught)


def _choice_losses(weights: np.ndarray, evidence: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return -log_choices(evidence, weights)[answers >= 0, answers[answers >= 0]] / evidence.shape[1]


def _fit(losses: Callable[..., np.ndarray], n_weights: int, trials: Sequence[Trial]) -> np.ndarray:
    """Minimises the cross-entropy, with a ridge penalty. Trials with as many taught scenes are one batch."""
    groups = ([trial for trial in trials if len(trial.evidence) == n_taught] for n_taught in range(N_SCENES))
    batches = [tuple(map(np.array, zip(*group, strict=True))) for group in groups if group]

    def loss(weights: np.ndarray) -> float:
        return (_RIDGE * weights @ weights + sum(losses(weights, *batch).sum() for batch in batches)) / len(trials)

    return optimize.minimize(loss, np.zeros(n_weights), tol=1e-7).x

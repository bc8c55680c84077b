"""Teaches the scenes of simulated houses, hears them on other days, and fits the rules to the outcomes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ...models.scenes.embeddings import SceneEncoder
from ...models.scenes.estimation import scene_features
from ...models.scenes.features import EMBEDDING, LEVEL_DB
from ...models.scenes.model import learn_scene, spread_indices
from ...models.scenes.priors import Rules, ScenePriors
from ...models.scenes.sampling import MOST_WINDOWS
from ...models.scenes.scorer import CHOICE, EVIDENCE, PRESENCE, SceneScorer
from ...models.scenes.tracker import SHORTEST_HOPS
from .simulation import CLIP_HOPS, N_SCENES, N_TAUGHT_DAYS, House

_TRIALS_PER_HOUSE = 8
# The prior of "unknown" after one clip, and after N_TAUGHT_DAYS. With the first, real places are named about as often
# as untaught ones are rejected. A scene that is well taught is seldom missed, so it can be stricter.
_UNTAUGHT_SHARES = 0.34, 0.5
_RIDGE = 1e-6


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
                windows = spread_indices(len(heard), int(rng.integers(1, MOST_WINDOWS + 1)))
                evidence = scorer.evidence_of(heard, heard[windows, EMBEDDING])
                yield Trial(evidence, place if place < n_taught else -1)


def fit_rules(trials: Mapping[str, Sequence[Trial]]) -> Rules:
    """From each encoder's trials. The evidence of presence is the same for both."""
    presence = _fit([trial for own in trials.values() for trial in own], PRESENCE)
    choices = {name: _fit([trial for trial in own if trial.answer >= 0], CHOICE) for name, own in trials.items()}
    return Rules(presence, **choices)


def _fit(trials: Sequence[Trial], columns: slice) -> np.ndarray:
    """Multinomial logistic regression. If it is ever the answer, "unknown" takes the last place, with a score of 0."""
    answers, n_taught = np.array([(trial.answer, len(trial.evidence)) for trial in trials]).T
    n_clips = [np.mean(trial.evidence[:, EVIDENCE.index("taught hops")] ** -2) / CLIP_HOPS for trial in trials]
    shares = np.interp(n_clips, (1, N_TAUGHT_DAYS), _UNTAUGHT_SHARES)
    weights = np.where(answers < 0, shares / (N_SCENES - n_taught), (1 - shares) / n_taught)
    is_taught = np.arange(N_SCENES) < n_taught[:, None]
    evidence = np.zeros((*is_taught.shape, len(EVIDENCE[columns])))
    evidence[is_taught] = np.concatenate([trial.evidence[:, columns] for trial in trials])
    excluded = np.where(is_taught, 0, -np.inf)
    excluded[:, -1] = 0 if (answers < 0).any() else -np.inf

    def loss(rule: np.ndarray) -> float:
        logs = special.log_softmax(evidence @ rule + excluded, 1)[np.arange(len(trials)), answers]
        return _RIDGE * rule @ rule - np.average(logs, weights=weights)

    return optimize.minimize(loss, np.zeros(evidence.shape[-1])).x

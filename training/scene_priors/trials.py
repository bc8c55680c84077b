"""Teaches the scenes of simulated houses and hears them on other days: what the calibrator learns from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...models.scenes.features import LEVEL_DB, MFCC, features_of
from ...models.scenes.model import learn_scene
from ...models.scenes.priors import ScenePriors
from ...models.scenes.scorer import SceneScorer
from ...models.scenes.tracker import MEMORY_HOPS, SHORTEST_HOPS
from .material import Material
from .simulation import CLIP_HOPS, another_day, invent_room, invent_scenes, render

N_SCENES, N_TAUGHT_DAYS, N_DAYS = 8, 4, 6
_TRIALS_PER_HOUSE = 8
_UNTAUGHT_SHARE = 0.6  # the prior of "unknown": the least at which simulated streams reject nine untaught scenes in ten


@dataclass(frozen=True)
class Trials:
    evidence: list[np.ndarray]  # of each window, (n_taught, n_evidence)
    answers: np.ndarray  # the window's scene, or -1
    weights: np.ndarray


def simulate_houses(
    material: Material, count: int, rng: np.random.Generator, invent: Callable = invent_scenes
) -> np.ndarray:
    """Features, (count, N_SCENES, N_DAYS, CLIP_HOPS, n_features). The last days share no samples with the first."""
    houses = np.empty((count, N_SCENES, N_DAYS, CLIP_HOPS, MFCC.stop), np.float32)
    for house in houses:
        room = invent_room(material, rng)
        for days, scene in zip(house, invent(material, N_SCENES, rng), strict=True):
            for day in range(N_DAYS):
                samples = render(*another_day(scene, room, material, rng), day // N_TAUGHT_DAYS, rng)
                days[day] = np.resize(features_of(samples), days[day].shape)
    return houses


def run_trials(houses: np.ndarray, priors: ScenePriors, rng: np.random.Generator) -> Trials:
    """`priors.calibrator` is not used."""
    windows = [window for house in houses for window in _windows(house, priors, rng)]
    evidence, answers, weights = zip(*windows, strict=True)
    return Trials(list(evidence), np.array(answers), np.array(weights))


def _windows(
    house: np.ndarray, priors: ScenePriors, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, int, float]]:
    """Some of the house's scenes are taught, briefly or well. The others, in the same room, are untaught."""
    brief = [learn_scene([days[0, : rng.choice([CLIP_HOPS, 20], p=[0.85, 0.15])]], priors) for days in house]
    thorough = [learn_scene(list(days[: rng.integers(2, N_TAUGHT_DAYS + 1)]), priors) for days in house]
    for _ in range(_TRIALS_PER_HOUSE):
        order, n_taught = rng.permutation(N_SCENES), rng.choice([1, 2, 3, 4, 5, 6, 7])
        thorough_chance = rng.choice([0, 0.3, 1])
        models = [thorough[k] if rng.random() < thorough_chance else brief[k] for k in order[:n_taught]]
        answers = np.where(np.arange(N_SCENES) < n_taught, np.arange(N_SCENES), -1)
        if n_taught < N_SCENES - 1 and rng.random() < 0.25:  # one scene sounds two ways, one of them seldom taught
            stretches = [*house[order[0], : rng.choice([1, N_TAUGHT_DAYS])], house[order[n_taught], 0]]
            models[0], answers[n_taught] = learn_scene(stretches, priors), 0
        clips = house[order, N_TAUGHT_DAYS:]
        if rng.random() < 0.25:  # the gain has changed since the scenes were taught
            clips[..., LEVEL_DB] += rng.uniform(-24, 24)
        heard = []
        for days in clips:
            short = days[1, rng.integers(CLIP_HOPS - SHORTEST_HOPS) :][: rng.integers(SHORTEST_HOPS, 2 * SHORTEST_HOPS)]
            n_hops = CLIP_HOPS if rng.random() < 0.7 else rng.integers(CLIP_HOPS, MEMORY_HOPS + 1)
            heard += [np.concatenate(days)[:n_hops], short]
        answers = answers.repeat(2)
        untaught = answers < 0
        weights = np.where(untaught, _UNTAUGHT_SHARE / untaught.sum(), (1 - _UNTAUGHT_SHARE) / (~untaught).sum())
        yield from zip(SceneScorer(models, priors).evidence_of(heard), answers, weights, strict=True)

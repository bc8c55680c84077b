"""Learn the scene priors: python -m earmark.training.scene_priors AMBIENCE_FOLDER ESC50_FOLDER"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from ..kernels.change_points import LASTING_HOPS, MEMORY_HOPS
from ..kernels.hsmm import Hsmm
from ..kernels.ripple import N_RIPPLES
from ..models.scenes.evidence import SceneScorer
from ..models.scenes.model import learn_directions, learn_scene
from ..models.scenes.priors import SHIPPED, Calibrator, ScenePriors, Spread
from ..models.scenes.space import N_BANDS, Space, features_of
from .scene_places import Material, invent_house, read_material

N_DIMS = 64
PLACES_PER_HOUSE = 8
_PHRASE_HOPS = 10  # the space is fitted to means over this long
_ANYWHERE_STATES, _ANYWHERE_CLIPS = 4, 200
_TRIALS_PER_HOUSE = 2
_N_HIDDEN = 4
_N_STEPS = 400
_WEIGHT_DECAY = 30.0  # strong, since what holds only for invented places must not be learnt

Clips = Sequence[np.ndarray]  # each (n_hops, n_features)


@dataclass(frozen=True)
class Trial:
    """Scenes to teach together, and clips to judge by them."""

    taught: Sequence[Clips]
    heard: Clips
    answers: Sequence[int]  # each heard clip's index in `taught`, or -1


def learn_priors(textures: Sequence[Clips], trials: Iterable[Trial], rng: np.random.Generator) -> ScenePriors:
    """`textures` holds the clips of many scenes, without ripples."""
    space = _learn_space(textures)
    directions = [[space.place(clip)[0] for clip in clips] for clips in textures]
    spread = Spread(_covariance_within([np.concatenate(clips) for clips in directions]))
    sequences = [clip for clips in directions for clip in clips]
    sample = [sequences[k] for k in rng.permutation(len(sequences))[:_ANYWHERE_CLIPS]]
    anywhere = learn_directions(sample, spread, _ANYWHERE_STATES)
    return ScenePriors(space, spread, anywhere, _learn_verdict(*_run_trials(trials, space, spread, anywhere), rng))


def _covariance_within(groups: Sequence[np.ndarray]) -> np.ndarray:
    offsets = np.concatenate([rows - rows.mean(0) for rows in groups], dtype=float)
    return offsets.T @ offsets / len(offsets)


def _learn_space(scenes: Sequence[Clips]) -> Space:
    """Whiten what varies within a scene, and keep the directions in which scenes then differ most."""
    groups = [np.concatenate([_phrases(clip) for clip in clips]) for clips in scenes]
    rows = np.concatenate(groups, dtype=float)
    total = np.cov(rows.T)
    ridge = np.diag(total.diagonal()) / len(scenes)  # the fewer the scenes, the less they tell
    whitener = np.linalg.inv(np.linalg.cholesky(_covariance_within(groups) + ridge)).T
    variances, axes = (part[..., -N_DIMS:] for part in np.linalg.eigh(whitener.T @ total @ whitener))
    basis = whitener @ axes * np.sqrt(variances / (variances + 2))  # axes that hardly tell scenes apart count less
    return Space(rows.mean(0).astype(np.float32), np.ascontiguousarray(basis.T, np.float32))


def _phrases(clip: np.ndarray) -> np.ndarray:
    return clip[len(clip) % _PHRASE_HOPS :].reshape(-1, _PHRASE_HOPS, clip.shape[1]).mean(1)


def _run_trials(trials: Iterable[Trial], space: Space, spread: Spread, anywhere: Hsmm) -> tuple[np.ndarray, np.ndarray]:
    """The evidence of every pair of a heard clip and a taught scene, and whether the clip is of that scene."""
    evidence, same = [], []
    for trial in trials:
        scorer = SceneScorer([learn_scene(clips, space, spread) for clips in trial.taught], space, anywhere)
        evidence.append(np.concatenate(scorer.evidence_of(trial.heard)))
        same.append(np.equal.outer(trial.answers, range(len(trial.taught))).ravel())
    return np.concatenate(evidence), np.concatenate(same)


def _learn_verdict(evidence: np.ndarray, same: np.ndarray, rng: np.random.Generator) -> Calibrator:
    """Cross-entropy by Adam. Both answers weigh the same, so the output is a likelihood ratio."""
    centre, scale = evidence.mean(0), evidence.std(0) + 1e-3
    x, n_inputs = (evidence - centre) / scale, evidence.shape[1]
    weights = np.where(same, 0.5 / same.sum(), 0.5 / (~same).sum()).astype(np.float32)
    shapes = [(n_inputs, _N_HIDDEN), (_N_HIDDEN,), (n_inputs,), (_N_HIDDEN,), (1,)]
    parameters = hidden, bias, direct, output, offset = [rng.normal(0, 0.3, s).astype(np.float32) for s in shapes]
    moments = [np.zeros((2, *shape), np.float32) for shape in shapes]
    for step in range(_N_STEPS):
        bends = np.tanh(x @ hidden + bias)
        errors = (np.tanh((x @ direct + bends @ output + offset) / 2) / 2 + 0.5 - same) * weights
        inner = np.outer(errors, output) * (1 - bends * bends)
        gradients = x.T @ inner, inner.sum(0), errors @ x, errors @ bends, errors.sum(keepdims=True)
        for parameter, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            gradient += parameter * (_WEIGHT_DECAY / len(x))
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter -= 0.08 * (1 - step / _N_STEPS) * mean / (np.sqrt(square) + 1e-8)
    hidden, direct = hidden / scale[:, None], direct / scale
    return Calibrator(hidden.T.copy(), bias - centre @ hidden, np.r_[direct, output][None], offset[0] - centre @ direct)


def _house_trial(places: Sequence[Clips], rng: np.random.Generator) -> Trial:
    """Some of a house's places, taught briefly or well. Now and then one scene is several places."""
    scenes = np.arange(len(places))
    scenes[: rng.choice([1, 2, 4], p=[0.7, 0.2, 0.1])] = 0
    scenes = np.unique(scenes, return_inverse=True)[1]
    n_scenes = min(scenes.max() + 1, rng.choice([1, 1, 2, 3, 5, 8]))
    taught: list[list[np.ndarray]] = [[] for _ in range(n_scenes)]
    heard, answers = [], []
    for scene, k in zip(scenes, rng.permutation(len(places)), strict=True):
        n_taught = rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])
        if scene < n_scenes:
            brief = n_taught == 1 and rng.random() < 0.15
            taught[scene] += [places[k][0][: rng.integers(12, 40)]] if brief else list(places[k][:n_taught])
        rest = np.concatenate(places[k][n_taught:])
        if rng.random() < 0.15:  # taught through a recorder with another gain
            rest[:, :N_BANDS] += rng.uniform(-4, 4)
        for n_hops in (LASTING_HOPS, int(rng.integers(LASTING_HOPS, MEMORY_HOPS)), MEMORY_HOPS):
            heard.append(rest[rng.integers(max(0, len(rest) - n_hops) + 1) :][:n_hops])
            answers.append(int(scene) if scene < n_scenes else -1)
    return Trial(taught, heard, answers)


def learn_from_houses(houses: Sequence[Sequence[Clips]], rng: np.random.Generator) -> ScenePriors:
    textures = [[clip[:, :-N_RIPPLES] for clip in place] for house in houses for place in house]
    trials = (_house_trial(house, rng) for house in houses for _ in range(_TRIALS_PER_HOUSE))
    return learn_priors(textures, trials, rng)


def invent_houses(material: Material, count: int, rng: np.random.Generator) -> list[list[Clips]]:
    houses = (invent_house(material, PLACES_PER_HOUSE, rng) for _ in range(count))
    return [[[features_of(clip) for clip in place] for place in house] for house in houses]


@click.command(help="Learn the scene priors from long backgrounds and from ESC-50's freely licensed training clips.")
@click.argument("ambience_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("esc50_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--houses", type=click.IntRange(1), default=120, show_default=True, help="Of eight places each.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED, help="Default: in place.")
def main(ambience_folder: Path, esc50_folder: Path, houses: int, out: Path) -> None:
    invented = invent_houses(read_material(ambience_folder, esc50_folder), houses, np.random.default_rng(0))
    learn_from_houses(invented, np.random.default_rng(0)).save(out)


if __name__ == "__main__":
    main()

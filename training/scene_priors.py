"""Learn the scene priors: python -m earmark.training.scene_priors AMBIENCE_FOLDER ESC50_FOLDER"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from ..kernels.hsmm import Hsmm
from ..kernels.stays import LASTING_HOPS
from ..models.scenes.evidence import Witness
from ..models.scenes.model import learn_directions, learn_scene
from ..models.scenes.priors import SHIPPED, ScenePriors, Spread, Verdict
from ..models.scenes.space import Space, textures_of
from .scene_places import Material, invent_house, read_material

N_DIMS = 48
PLACES_PER_HOUSE = 8
_PHRASE_HOPS = 10  # the space is fitted to means over this long
_ANYWHERE_STATES = 4
_N_HIDDEN = 12
_N_STEPS = 400
_WEIGHT_DECAY = 3.0

Clips = Sequence[np.ndarray]  # textures, each (n_hops, n_measures)


@dataclass(frozen=True)
class Trial:
    """A scene to teach, with clips that it should accept and clips that it should not."""

    taught: Clips
    same: Clips
    others: Clips


def learn_priors(scenes: Sequence[Clips], trials: Sequence[Trial], rng: np.random.Generator) -> ScenePriors:
    space = _learn_space(scenes)
    directions = [[space.place(clip)[0] for clip in clips] for clips in scenes]
    spread = Spread(_covariance_within([np.concatenate(clips) for clips in directions]))
    sequences = [clip for clips in directions for clip in clips]
    sample = [sequences[k] for k in rng.permutation(len(sequences))[:400]]
    anywhere = learn_directions(sample, spread, _ANYWHERE_STATES)
    return ScenePriors(space, spread, anywhere, _learn_verdict(*_run_trials(trials, space, spread, anywhere, rng), rng))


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
    return Space(rows.mean(0).astype(np.float32), np.asfortranarray(basis, np.float32))


def _phrases(clip: np.ndarray) -> np.ndarray:
    return clip[len(clip) % _PHRASE_HOPS :].reshape(-1, _PHRASE_HOPS, clip.shape[1]).mean(1)


def _run_trials(
    trials: Sequence[Trial], space: Space, spread: Spread, anywhere: Hsmm, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The evidence of excerpts as long as those that a listener judges, and whether each is of the taught scene."""
    evidence, same = [], []
    for trial in trials:
        excerpts = []
        for clip in (*trial.same, *trial.others):
            n_hops = min(len(clip), rng.choice([LASTING_HOPS, 2 * LASTING_HOPS]))
            excerpts.append(clip[rng.integers(len(clip) - n_hops + 1) :][:n_hops])
        witness = Witness([learn_scene(trial.taught, space, spread)], space, anywhere)
        evidence.append(witness.evidence_of(excerpts)[:, 0])
        same += [True] * len(trial.same) + [False] * len(trial.others)
    return np.concatenate(evidence), np.array(same)


def _learn_verdict(evidence: np.ndarray, same: np.ndarray, rng: np.random.Generator) -> Verdict:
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
    return Verdict(hidden, bias - centre @ hidden, np.r_[direct, output][:, None], offset[0] - centre @ direct)


def house_trials(places: Sequence[Clips], rng: np.random.Generator) -> list[Trial]:
    """Each place against its neighbours, taught briefly or well, and two scenes that are each several places."""
    trials = []
    for size in [1] * len(places) + [2, int(rng.integers(3, 6))]:
        order = rng.permutation(len(places)) if size > 1 else np.roll(range(len(places)), len(trials))
        n_taught = rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])
        taught = [clip for k in order[:size] for clip in places[k][:n_taught]]
        if size == n_taught == 1 and rng.random() < 0.15:
            taught = [taught[0][: rng.integers(12, len(taught[0]))]]
        same = [clip for k in order[:size] for clip in places[k][n_taught:]]
        trials.append(Trial(taught, same * 2, [clip for k in order[size:] for clip in places[k][1:3]]))
    return trials


def learn_from_houses(houses: Sequence[Sequence[Clips]], rng: np.random.Generator) -> ScenePriors:
    trials = [trial for house in houses for trial in house_trials(house, rng)]
    return learn_priors([place for house in houses for place in house], trials, rng)


def invent_houses(material: Material, count: int, rng: np.random.Generator) -> list[list[Clips]]:
    houses = (invent_house(material, PLACES_PER_HOUSE, rng) for _ in range(count))
    return [[[textures_of(clip) for clip in place] for place in house] for house in houses]


@click.command(help="Learn the scene priors from long backgrounds and from ESC-50's freely licensed training clips.")
@click.argument("ambience_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("esc50_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--houses", type=click.IntRange(1), default=200, show_default=True, help="Of eight places each.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED, help="Default: in place.")
def main(ambience_folder: Path, esc50_folder: Path, houses: int, out: Path) -> None:
    rng = np.random.default_rng(0)
    learn_from_houses(invent_houses(read_material(ambience_folder, esc50_folder), houses, rng), rng).save(out)


if __name__ == "__main__":
    main()

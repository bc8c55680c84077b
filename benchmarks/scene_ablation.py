"""What each source of evidence adds to scenes, and what the HSMM adds over a mean. Needs PyTorch.

Each row retrains the calibrator on two thirds of the held-out simulated houses, with some of the evidence. It then
judges single clips: of the other houses, of the places and of the sink. A figure is the mean of two shares: the taught
clips that are named rightly, and the untaught ones that are called unknown.
"""

import argparse
from itertools import compress
from pathlib import Path
from unittest import mock

import numpy as np
from helpers.scene_households import CLIP, HOUSEHOLDS

from earmark.kernels.hsmm import Hsmm
from earmark.models.scenes import model
from earmark.models.scenes.features import features_of
from earmark.models.scenes.scorer import SOURCES, SceneScorer, log_probabilities
from earmark.models.scenes.views import mfcc_frames
from earmark.training.scene_priors.material import read_material
from earmark.training.scene_priors.networks import learn_calibrator
from earmark.training.scene_priors.recipe import N_HOUSES, learn_views, simulate
from earmark.training.scene_priors.trials import run_trials

ALL = ("lda", "embedding", "ripples", "mfcc", "level")
ROWS = {"everything": ALL, **{f"without {name}": set(ALL) - {name} for name in ALL}, "mfcc alone": ("mfcc",)}
MEAN_ROWS = {"everything, mean for HSMM": ALL, "mfcc alone, mean for HSMM": ("mfcc",)}
REAL = ("places", "sink-1")


def gaussian_at_the_mean(recordings, covariances, n_states):
    """In the form of an HSMM whose two states are the same."""
    mean = mfcc_frames(np.concatenate(recordings)).mean(0)
    precision = np.linalg.inv(covariances.within + covariances.between)
    return Hsmm(np.array([mean] * 2), np.array([precision] * 2), np.ones(2), 1 - np.eye(2))


def real_clips(data, name, rounds):
    """Each round's features: the examples, the heard clips, and their answers."""
    rng, clips = np.random.default_rng(0), []
    for household in (HOUSEHOLDS[name](data, rng) for _ in range(rounds)):
        names, visits = list(household.examples), household.visits
        answers = [names.index(scene) if scene in names else -1 for scene, *_ in visits]
        examples = [list(map(features_of, recordings)) for recordings in household.examples.values()]
        clips.append((examples, [features_of(samples[:CLIP]) for *_, samples in visits], answers))
    return clips


def real_trials(clips, priors):
    evidence = []
    for examples, heard, _ in clips:
        evidence += list(SceneScorer([model.learn_scene(own, priors) for own in examples], priors).evidence_of(heard))
    return evidence, np.concatenate([answers for *_, answers in clips])


def balanced_accuracy(evidence, answers, calibrator):
    choices = np.array([log_probabilities(scenes[None], calibrator)[0].argmax() for scenes in evidence])
    right = choices == np.where(answers < 0, [len(scenes) for scenes in evidence], answers)
    return (right[answers < 0].mean() + right[answers >= 0].mean()) / 2


def print_rows(rows, houses, priors, real):
    trials = run_trials(houses, priors, np.random.default_rng(0))
    tested = np.arange(len(trials.answers)) * len(houses) // len(trials.answers) % 3 == 0  # every third house
    learnt = list(compress(trials.evidence, ~tested))
    tests = [
        (list(compress(trials.evidence, tested)), trials.answers[tested]),
        *(real_trials(clips, priors) for clips in real),
    ]
    for label, sources in rows.items():
        kept = np.isin(SOURCES, [*sources, "counts"])  # the calibrator ignores a column that is constant
        calibrator = learn_calibrator([e * kept for e in learnt], trials.answers[~tested], trials.weights[~tested])
        print(f"{label:<28}" + "".join(f"{balanced_accuracy(*test, calibrator):>11.3f}" for test in tests), flush=True)


def ablate(houses, priors, data, rounds):
    real = [real_clips(data, name, rounds) for name in REAL]
    print(" " * 28 + "".join(f"{name:>11}" for name in ("simulated", *REAL)))
    print_rows(ROWS, houses, priors, real)
    with mock.patch.object(model, "learn_mfcc_hsmm", gaussian_at_the_mean):
        print_rows(MEAN_ROWS, houses, priors, real)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the scorecard's data folder")
    parser.add_argument("--houses", type=int, default=N_HOUSES)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    material = read_material(*(options.data / folder for folder in ("ambience/train", "esc50", "open")))
    houses, held_out = simulate(material, options.houses)
    ablate(held_out, learn_views(houses), options.data, options.rounds)


if __name__ == "__main__":
    main()

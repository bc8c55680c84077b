"""Scenes in a stream: untaught sounds that last, interruptions, dropouts, gain, delays, and calibration.

Each round teaches a household and visits its scenes in a random order, for 30 s each. A taught scene is judged from 5 s
into its visit, and an untaught one from 15 s. Visits that are named rightly alone are then heard again, disturbed.
YAMNet is used if it is installed.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from helpers.scene_households import CLIP, HOUSEHOLDS, VISIT, excerpt
from helpers.scene_systems import installed_encoder

from earmark.kernels.filtering import from_db
from earmark.kernels.spectrum import power_spectrum
from earmark.kernels.timing import HOP, RATE
from earmark.models.decisions import UNKNOWN_SCENE
from earmark.models.scenes.estimation import fit_scene, scene_features
from earmark.models.scenes.stage import SceneStage
from earmark.training.takes.material import pick

TAUGHT_SETTLES, UNKNOWN_SETTLES = 5 * RATE, 15 * RATE


def disturbances(visit, interruptions, rng):
    """Each begins 14 to 16 s into the visit, which is looped to last half as long again."""
    visit, start = np.resize(visit, VISIT * 3 // 2), rng.integers(14 * RATE, 16 * RATE)
    for name, recordings in interruptions.items():
        sound, mixed = excerpt(pick(recordings, rng), CLIP, rng), visit.copy()
        mixed[start : start + CLIP] += sound * (visit.std() / sound.std() * from_db(rng.uniform(5, 15)))
        yield f"10 s of {name}", mixed
    gaps = visit.copy()
    for first in range(start, len(visit), 3 * RATE):
        gaps[first : first + round(RATE * 2 ** rng.uniform(-5, 1))] = 0
    yield "30 ms to 2 s of zeros every 3 s", gaps
    yield "a step of 20 dB", np.concatenate([visit[:start], visit[start:] * from_db(rng.choice([-20, 20]))])


def prepare(household, rng):
    """A tour, its visits, and each taught visit alone and disturbed."""
    visits = [household.visits[k] for k in rng.permutation(len(household.visits))]
    disturbed = [
        (name, visit, dict(disturbances(visit, household.interruptions, rng)))
        for name, _, visit in visits
        if name != UNKNOWN_SCENE
    ]
    return np.concatenate([visit for *_, visit in visits]), [visit[:2] for visit in visits], disturbed


def measure(stage, tour, visits, disturbed):
    """Yields (measure, outcome)."""

    def listen(samples):
        stage.reset()
        samples = samples[: len(samples) // HOP * HOP].astype(np.float32)
        return stage.push(samples, power_spectrum(samples))

    changes = listen(tour)
    names, decided = np.array([UNKNOWN_SCENE, *(c.name for c in changes)]), [c.decided_sample for c in changes]
    for k, (name, what) in enumerate(visits):
        start, settles = k * VISIT, UNKNOWN_SETTLES if name == UNKNOWN_SCENE else TAUGHT_SETTLES
        right = np.mean(names[np.searchsorted(decided, range(start + settles, start + VISIT, HOP))] == name)
        yield ("untaught, called unknown" if name == UNKNOWN_SCENE else "taught, named rightly"), right
        if name == UNKNOWN_SCENE:
            yield f"untaught, called unknown: {what}", right
        for change in [c for c in changes if k and c.name == name and 0 < c.decided_sample - start < VISIT][:1]:
            to = UNKNOWN_SCENE if name == UNKNOWN_SCENE else "a taught scene"
            yield f"median delay of a change to {to}, s", (change.decided_sample - start) / RATE
            yield "offset_s within 1 s", abs(change.at_sample - start) <= RATE
    for change in changes:
        band = "over 0.9" if change.confidence > 0.9 else "0.7 to 0.9" if change.confidence > 0.7 else "under 0.7"
        yield f"changes right at a confidence of {band}", change.name == visits[(change.decided_sample - 1) // VISIT][0]
    yield "changes for each visit", len(changes) / len(visits)
    for name, alone, streams in disturbed:
        if [change.name for change in listen(alone)] == [name]:
            for how, stream in streams.items():
                yield f"kept through {how}", [change.name for change in listen(stream)] == [name]


def report(outcomes):
    by_measure = defaultdict(list)
    for label, outcome in outcomes:
        by_measure[label].append(outcome)
    for label, values in sorted(by_measure.items()):
        print(f"{label:<52}{(np.median if label.startswith('median') else np.mean)(values):>6.2f} of {len(values)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the scorecard's data folder")
    parser.add_argument("--households", nargs="+", choices=HOUSEHOLDS, default=list(HOUSEHOLDS))
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    encoder = installed_encoder()
    for name in options.households:
        rng, outcomes = np.random.default_rng(0), []
        for _ in range(options.rounds):
            household = HOUSEHOLDS[name](options.data, rng)
            models = {
                scene: fit_scene([scene_features(clip, encoder) for clip in clips])
                for scene, clips in household.examples.items()
            }
            outcomes += measure(SceneStage(models, encoder), *prepare(household, rng))
        print(f"\n{name}")
        report(outcomes)


if __name__ == "__main__":
    main()

"""What passing sounds and changes of level do to the scene, and whether its confidence means what it says.

Each round teaches 10 s from a random point of some places, and then hears other parts of all of them.
"""

import argparse
from pathlib import Path

import numpy as np

from earmark.audio.decoding import read_recording
from earmark.kernels.filtering import from_db
from earmark.kernels.spectrum import power_spectrum
from earmark.kernels.timing import HOP, RATE
from earmark.models.scenes.fitting import UNKNOWN, fit_scene, study_scene
from earmark.models.scenes.stage import SceneStage
from earmark.store.recordings import find_recordings

TAUGHT, VISIT, MIDDLE = 10 * RATE, 100 * HOP, 50 * HOP
JUDGED_HOPS = range(21, 100, 8)  # from 5 s into a visit
ABOVE_DB = 15


def at_level(samples, dbfs):
    return samples * np.float32(from_db(dbfs) / samples.std())


def excerpt(samples, n, rng):
    return samples[rng.integers(max(0, len(samples) - n) + 1) :][:n]


def split(place, rng):
    """An example and a visit that lie 2 s or more apart."""
    turned = np.roll(place, -rng.integers(len(place) - TAUGHT))
    visit = excerpt(turned[TAUGHT + 2 * RATE : -2 * RATE], VISIT, rng)
    return at_level(turned[:TAUGHT], -35), at_level(visit, rng.uniform(-38, -32))


def listen(models, power):
    """The probabilities that are judged, (n_judged, n_scenes + 1), and the names announced."""
    stage = SceneStage(models)
    names = [change.name for change in stage.push(power)]
    chances = stage.confidences[JUDGED_HOPS]
    return np.column_stack([chances, 1 - chances.sum(1)]), names


def claimed(model, power):
    return np.mean(listen({"only": model}, power)[0][:, 0] > 0.5)


def disturbances(visit, slams, speech, rng):
    def with_sound(sound):
        return visit + np.pad(sound / sound.std() * visit.std() * from_db(ABOVE_DB), (MIDDLE, MIDDLE - len(sound)))

    yield "a slammed door", with_sound(slams[rng.integers(len(slams))][: 3 * RATE])
    for seconds in (3, 4, 6):
        yield f"{seconds} s of speech", with_sound(excerpt(speech[rng.integers(len(speech))], seconds * RATE, rng))
    yield "a step of 6 dB", visit * from_db(np.float32([0, rng.choice([-6, 6])])).repeat(MIDDLE)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--places", type=Path, required=True, help="recordings of surroundings, 40 s or longer")
    parser.add_argument("--slams", type=Path, required=True)
    parser.add_argument("--speech", type=Path, nargs="+", required=True)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    places, slams, speech = (
        [read_recording(path) for path in find_recordings(paths)]
        for paths in ([options.places], [options.slams], options.speech)
    )
    places, rng = [place for place in places if len(place) >= 40 * RATE], np.random.default_rng(0)
    shares, claims = {}, []
    for _ in range(options.rounds):
        examples, visits = zip(*(split(places[k], rng) for k in rng.permutation(len(places))), strict=True)
        models = {str(k): fit_scene([study_scene(example)]) for k, example in enumerate(examples[:-2])}
        for k, visit in enumerate(visits):
            power = power_spectrum(visit)
            chances, names = listen(models, power)
            right = chances.argmax(1) == min(k, len(models))
            claims += zip(chances.max(1), right, strict=True)
            outcomes = {f"{'taught' if k < len(models) else 'untaught'} place named rightly": right.mean()}
            if k < len(models):
                outcomes["the only taught place named rightly"] = np.mean(
                    listen({"": models[str(k)]}, power)[0][:, 0] > 0.5
                )
            if k:
                outcomes[f"with one taught, another called {UNKNOWN}"] = np.mean(
                    listen({"": models["0"]}, power)[0][:, 1] > 0.5
                )
            if names == [str(k)]:
                for label, disturbed in disturbances(visit, slams, speech, rng):
                    outcomes[f"scene kept through {label}"] = listen(models, power_spectrum(disturbed))[1] == names
            for label, outcome in outcomes.items():
                shares.setdefault(label, []).append(outcome)
    for label, outcomes in shares.items():
        print(f"{label:<44}{np.mean(outcomes):>6.2f} of {len(outcomes)} visits")
    confidences, right = np.transpose(claims)
    for low, high in ((0, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1)):
        if (inside := (confidences > low) & (confidences <= high)).any():
            print(
                f"confidence {confidences[inside].mean():.2f}: right {right[inside].mean():.2f} of {inside.sum()} times"
            )


if __name__ == "__main__":
    main()

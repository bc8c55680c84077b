"""The households that the scene benchmarks teach and visit. DATA is the scorecard's data folder."""

import functools
from dataclasses import dataclass

import numpy as np

from earmark.audio import decoding
from earmark.audio.level import at_level
from earmark.kernels.timing import RATE
from earmark.models.decisions import UNKNOWN_SCENE
from earmark.training.sources import index_rows
from earmark.training.takes.material import pick
from helpers.soundscape import PLACES

VISIT, CLIP = round(30.1 * RATE), 10 * RATE  # changes fall at every phase of a hop
LASTING_CLASSES = ("vacuum_cleaner", "brushing_teeth", "keyboard_typing", "clock_tick", "toilet_flush", "engine")
LASTING_AMBIENCES = ("ceiling-fan", "laundry-room")

read_recording = functools.cache(decoding.read_recording)


@dataclass(frozen=True)
class Household:
    examples: dict  # each taught scene's recordings
    visits: list  # (the right name, what it is, VISIT samples)
    interruptions: dict  # recordings of each kind of untaught sound


def excerpt(samples, n, rng):
    """Looped if it is too short."""
    return np.resize(samples[rng.integers(max(0, len(samples) - n) + 1) :], n)


@functools.cache
def lasting_sounds(data):
    """Household sounds that no shipped weight has learnt from."""
    rows = [row for row in index_rows(data / "esc50") if row["split"] == "base-test"]
    paths = {name: [data / "esc50" / row["file"] for row in rows if row["class"] == name] for name in LASTING_CLASSES}
    paths |= {name: [data / f"ambience/test/{name}.ogg"] for name in LASTING_AMBIENCES}
    paths |= {name: sorted((data / "tv" / name).iterdir()) for name in ("speech", "music")}
    return {name: [np.trim_zeros(read_recording(path)) for path in files] for name, files in paths.items()}


def _interruptions(data):
    return {"a vacuum cleaner": lasting_sounds(data)["vacuum_cleaner"], "talk": lasting_sounds(data)["speech"]}


def places(data, rng):
    """Eight places taught from 10 s at a random point, and two untaught. Visits lie 2 s or more from the example."""
    examples, visits = {}, []
    for k, name in enumerate(rng.permutation(PLACES).tolist()):
        place = read_recording(data / f"ambience/test/{name}.ogg")
        place = np.roll(place, -rng.integers(len(place) - CLIP))
        if k >= 2:
            examples[name] = [at_level(place[:CLIP], -35)]
        visit = at_level(excerpt(place[CLIP + 2 * RATE : -2 * RATE], VISIT, rng), rng.uniform(-41, -29))
        visits.append((name, "taught", visit) if k >= 2 else (UNKNOWN_SCENE, "another place", visit))
    return Household(examples, visits, _interruptions(data))


def sink(data, rng, n_clips):
    """Five activities at a sink. Untaught household sounds are played at the activities' level over the quiet room."""
    clips = {
        folder.name: [read_recording(path) for path in rng.permutation(sorted(folder.iterdir()))[: n_clips + 2]]
        for folder in sorted((data / "sink").iterdir())
    }
    visits = [(name, "taught", np.resize(clip, VISIT)) for name in clips for clip in clips[name][n_clips:]]
    activities = [samples for name, _, samples in visits if name != "silence"]
    for name, recordings in lasting_sounds(data).items():
        sound = excerpt(pick(recordings, rng), VISIT, rng)
        sound *= pick(activities, rng).std() / sound.std()
        visits.append((UNKNOWN_SCENE, name, sound + np.resize(clips["silence"][-1], VISIT)))
    return Household({name: clips[name][:n_clips] for name in clips}, visits, _interruptions(data))


HOUSEHOLDS = {
    "places": places,
    "sink-1": functools.partial(sink, n_clips=1),
    "sink-5": functools.partial(sink, n_clips=5),
}

"""Render enrolment recordings, a config and a labelled test stream from public audio.

It uses none of earmark's code, so a seed gives the same audio to every release, and training cannot shape it.
"""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile as sf
import yaml
from scipy.signal import fftconvolve

RATE = 16000
OCCURRENCES = 15  # of each enrolled sound in the test stream
DISTRACTORS = 300

# Classes of ESC-50.
DEVICES = {"clock_alarm": 3, "car_horn": 2}  # how many of each are taught
KINDS = {  # with AudioSet's labels
    "dog": ["Dog", "Bark"],
    "crying_baby": ["Baby cry, infant cry"],
    "door_wood_knock": ["Knock"],
    "water_drops": ["Drip"],
}
NOT_DISTRACTORS = {*DEVICES, *KINDS, "coughing"}  # a cough is among the household sounds
TWINS = {"120526", "151242", "172366", "250629", "198841"}  # recordings that are the same device as another one

# Recordings in ambience/test.
BEDS = ["library", "ceiling-fan", "laundry-room", "highway"]
PLACES = [
    "cafe", "library", "subway-station", "highway", "river", "construction-site", "crowd", "inside-a-train", "temple",
    "campfire",
]  # fmt: skip


@dataclass(frozen=True)
class Span:
    name: str
    start_s: float
    end_s: float
    bursts: int = 1  # parts with over half a second of silence between them


def read(path: Path) -> np.ndarray:
    return sf.read(path, dtype="float32")[0]


def write(path: Path, x: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    sf.write(path, x.clip(-1, 1), RATE, subtype="PCM_16")


def frame_power(x: np.ndarray) -> np.ndarray:
    return (x[: len(x) // 320 * 320].reshape(-1, 320) ** 2).mean(1)


def trim(x: np.ndarray) -> np.ndarray:
    """Cut the ends that lie 30 dB below the loudest frame."""
    power = frame_power(x)
    loud = np.flatnonzero(power > power.max() * 1e-3)
    return x[loud[0] * 320 : (loud[-1] + 1) * 320]


def count_bursts(x: np.ndarray) -> int:
    power = frame_power(x)
    return 1 + int((np.diff(np.flatnonzero(power > power.max() * 0.01)) > 25).sum())


def at_level(x: np.ndarray, dbfs: float) -> np.ndarray:
    """Scale so that the frames within 20 dB of the loudest have this mean level."""
    power = frame_power(x)
    return x * np.float32(10 ** (dbfs / 20) / np.sqrt(power[power > power.max() * 0.01].mean()))


def rumble(hz: np.ndarray) -> np.ndarray:
    """The spectrum of a quiet room."""
    return (hz > 40) / np.hypot(1, hz / 600)


def shaped_noise(samples: int, gain_at: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * gain_at(np.fft.rfftfreq(samples, 1 / RATE)))


class House:
    """The sounds of one data folder, and seeded ways of playing them in a room."""

    def __init__(self, data: Path, seed: int) -> None:
        self.data, self.seed = data, seed
        self.rng = np.random.default_rng(seed)
        self.clips = list(csv.DictReader((data / "esc50/index.csv").read_text("utf-8").splitlines()))
        self.beds = [self.place(name) for name in BEDS]
        self.media = [read(p) for p in sorted((data / "speech-music").glob("*.ogg"))]

    def place(self, name: str) -> np.ndarray:
        return read(self.data / f"ambience/test/{name}.ogg")

    def clip(self, row: dict) -> np.ndarray:
        return trim(read(self.data / "esc50" / row["file"]))

    def shuffled(self, items: list) -> list:
        return [items[i] for i in self.rng.permutation(len(items))]

    def reverberate(self, x: np.ndarray) -> np.ndarray:
        n = int(self.rng.uniform(0.2, 0.6) * RATE)
        response = self.rng.standard_normal(n) * 10 ** (-3 * np.arange(n) / n)
        response *= 10 ** (-self.rng.uniform(0, 10) / 20) / np.linalg.norm(response)
        response[0] = 1
        return fftconvolve(x, response)[: len(x) + n // 2].astype("float32")

    def bed(self, samples: int, dbfs: float, enrolment: bool) -> np.ndarray:
        """Room noise. Enrolment hears the first third of each recording, the test the rest."""
        x = self.beds[self.rng.integers(len(self.beds))]
        x = x[: len(x) // 3] if enrolment else x[len(x) // 3 :]
        return at_level(np.resize(np.roll(x, -self.rng.integers(len(x))), samples), dbfs)

    def example(self, x: np.ndarray) -> np.ndarray:
        """One take as a user records it: a quiet room, and a pause on either side."""
        x = at_level(self.reverberate(x), self.rng.uniform(-35, -22))
        x = np.pad(x, (self.rng.integers(RATE // 2, 2 * RATE), self.rng.integers(RATE // 2, 2 * RATE)))
        return x + self.bed(len(x), -55, enrolment=True)

    def stream(self, sounds: list, enrolment: bool = False) -> tuple[np.ndarray, list[Span]]:
        """Play (name or None, audio) pairs in turn, 5 to 25 dB above a changing background."""
        parts, spans, now = [], [], 0
        for first in range(0, len(sounds), 12):
            floor, pieces = self.rng.uniform(-55, -42), []
            for name, dry in sounds[first : first + 12]:
                gap = np.zeros(int(self.rng.uniform(2, 3) * RATE), "float32")
                x = at_level(self.reverberate(dry), floor + self.rng.uniform(5, 25))
                if name:
                    start = now + len(gap)
                    spans.append(Span(name, start / RATE, (start + len(x)) / RATE, count_bursts(dry)))
                pieces += [gap, x]
                now += len(gap) + len(x)
            part = np.concatenate([*pieces, np.zeros(2 * RATE, "float32")])
            parts.append(part + self.bed(len(part), floor, enrolment))
            now += 2 * RATE
        return np.concatenate(parts), spans

    def targets(self, shots: int) -> tuple[dict, list]:
        """Each class's (enrolment takes, test occurrences), and look-alikes that must not fire."""
        classes, look_alikes = {}, []
        for name, count in DEVICES.items():
            rows = self.shuffled([r for r in self.clips if r["class"] == name and r["source"] not in TWINS])
            sources = list({r["source"]: r for r in rows}.values())
            for k, row in enumerate(sources[:count]):
                x = self.clip(row)[: 3 * RATE]
                classes[f"device_{name}_{k}"] = ([x] * shots, [x] * OCCURRENCES)
            look_alikes += [self.clip(r) for r in sources[count : count + 8]]
        for folder in sorted((self.data / "office").iterdir()):
            takes = self.shuffled([trim(read(p)) for p in sorted(folder.iterdir())])
            classes[f"household_{folder.name.lower()}"] = (takes[:shots], takes[5:])
        for name in KINDS:
            rows = self.shuffled([r for r in self.clips if r["class"] == name])
            heard = {r["source"] for r in rows[:5]}
            unheard = [r for r in rows if r["source"] not in heard][:OCCURRENCES]
            classes[f"kind_{name}"] = ([self.clip(r) for r in rows[:shots]], [self.clip(r) for r in unheard])
        return classes, look_alikes

    def distractors(self) -> list[np.ndarray]:
        rows = self.shuffled(
            [r for r in self.clips if r["split"] != "base-train" and r["class"] not in NOT_DISTRACTORS]
        )
        sounds = [self.clip(r) for r in rows[:DISTRACTORS]]
        for k in range(48):
            x = self.media[k % len(self.media)]
            start = self.rng.integers(max(1, len(x) - 5 * RATE))
            sounds.append(x[start : start + 5 * RATE])
        return sounds


def write_config(folder: Path, **sections: object) -> None:
    (folder / "config.yaml").write_text(yaml.safe_dump({"state_dir": "state", **sections}))


def teach(house: House, folder: Path, shots: int, **config: object) -> tuple[dict[str, list], dict[str, str], list]:
    """Write the takes and the config. Returns each class's test sounds, what its name stands for, and look-alikes."""
    targets, look_alikes = house.targets(shots)
    meaning = {f"sound_{k:02}": name for k, name in enumerate(house.shuffled(list(targets)))}
    for name in meaning:
        for k, x in enumerate(targets[meaning[name]][0]):
            write(folder / f"sounds/{name}/{k}.wav", house.example(x))
    for k in range(8):
        write(folder / f"sounds/background/{k}.wav", house.bed(15 * RATE, -48, enrolment=True))
    events = {name: {"examples": [f"sounds/{name}"]} for name in meaning}
    write_config(folder, events=events, background=["sounds/background"], **config)
    return {name: targets[meaning[name]][1] for name in meaning}, meaning, look_alikes


def render_events(house: House, folder: Path, shots: int, **config: object) -> tuple[list[Span], dict[str, str]]:
    """The true events, and what each class's neutral name stands for."""
    tests, meaning, look_alikes = teach(house, folder, shots, **config)
    sounds = [(name, x) for name in tests for x in tests[name]]
    sounds += [(None, x) for x in look_alikes + house.distractors()]
    audio, spans = house.stream(house.shuffled(sounds))
    write(folder / "stream.wav", audio)
    return spans, meaning


def render_scenes(house: House, folder: Path, **config: object) -> list[Span]:
    """Enrol 10 s of each place but two, which the seed picks, then visit every place three times."""
    known = [name for k, name in enumerate(PLACES) if k // 2 != house.seed % (len(PLACES) // 2)]
    for name in known:
        write(folder / f"sounds/{name}.wav", at_level(house.place(name)[2 * RATE : 12 * RATE], -35))
    visits = house.shuffled(PLACES) * 3
    parts, spans = [], []
    for k, name in enumerate(visits):
        x = house.place(name)[15 * RATE :]
        start = house.rng.integers(len(x) - 30 * RATE)
        parts.append(at_level(x[start : start + 30 * RATE], -35 + house.rng.uniform(-6, 6)))
        spans.append(Span(name if name in known else "unknown", 30 * k, 30 * k + 30))
    write(folder / "stream.wav", np.concatenate(parts))
    write_config(folder, scenes={name: {"examples": [f"sounds/{name}.wav"]} for name in known}, **config)
    return spans

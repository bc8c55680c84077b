"""A small synthesised household: a config, its recordings, and a stream in which they are heard again."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from ..kernels.timing import RATE
from ..store.sounds.recordings import write_wav
from .audacity import Label

Sound = Callable[[np.random.Generator], np.ndarray]
Place = Callable[[np.random.Generator, float], np.ndarray]


def _times(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * RATE)) / RATE


def at_rms(samples: np.ndarray, dbfs: float) -> np.ndarray:
    """Scale to this level over the whole length, pauses included."""
    return (samples * 10 ** (dbfs / 20) / samples.std()).astype(np.float32)


def _noise(rng: np.random.Generator, seconds: float, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`gain` shapes it, by frequency in hertz."""
    n = round(seconds * RATE)
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(n)) * gain(np.fft.rfftfreq(n, 1 / RATE)), n)


def _in_a_room(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    t = _times(0.25)
    response = 0.02 * rng.standard_normal(len(t)) * np.exp(-t / 0.04)
    response[0] = 1
    n = len(samples) + len(t)
    return at_rms(np.fft.irfft(np.fft.rfft(samples, n) * np.fft.rfft(response, n), n), rng.uniform(-27, -23))


def doorbell(rng: np.random.Generator) -> np.ndarray:
    t = _times(1.3)
    ring = np.zeros(len(t))
    for start_s, hz in ((0.0, 740.0), (0.45, 587.0)):
        age = (t - start_s).clip(0)
        for overtone, strength in ((1.0, 1.0), (2.76, 0.4), (5.4, 0.15)):  # the modes of a free bar
            ring += strength * np.sin(2 * np.pi * hz * overtone * age) * np.exp(-age * (3 + overtone))
    return _in_a_room(ring, rng)


def microwave(rng: np.random.Generator) -> np.ndarray:
    t = _times(0.9)
    gate = (8 * np.sin(2 * np.pi * t / 0.35)).clip(0, 1)
    return _in_a_room(gate * (np.sin(2 * np.pi * 2100 * t) + 0.2 * np.sin(2 * np.pi * 6300 * t)), rng)


def rain(rng: np.random.Generator, seconds: float) -> np.ndarray:
    hiss = _noise(rng, seconds, lambda hz: hz / (hz + 1500) / (1 + (hz / 5000) ** 2))
    drops = np.convolve(rng.random(len(hiss)) < 40 / RATE, np.exp(-np.arange(160) / 40), "same")
    return at_rms(hiss * (1 + 2 * drops), -44)


def fan(rng: np.random.Generator, seconds: float) -> np.ndarray:
    t = _times(seconds)
    air = at_rms(_noise(rng, seconds, lambda hz: hz / (hz + 60) / (hz + 250)), 0)
    hum = np.sin(2 * np.pi * 100 * t) + 0.4 * np.sin(2 * np.pi * 200 * t)
    return at_rms(air * (1 + 0.1 * np.sin(2 * np.pi * 7 * t)) + 0.5 * hum, -44)


def quiet_room(rng: np.random.Generator, seconds: float) -> np.ndarray:
    return at_rms(_noise(rng, seconds, lambda hz: hz / (hz + 40) / np.sqrt(hz + 40)), -58)


EVENTS: dict[str, Sound] = {"doorbell": doorbell, "microwave": microwave}
SCENES: dict[str, Place] = {"rain": rain, "fan": fan}


@dataclass(frozen=True, slots=True)
class Household:
    config: Path
    stream: Path
    samples: np.ndarray  # of the stream
    events: list[Label]
    scenes: list[Label]


def take(sound: Sound, rng: np.random.Generator) -> np.ndarray:
    """As a user records it: a quiet room, and a pause on either side."""
    samples = np.pad(sound(rng), rng.integers(RATE // 2, RATE, 2))
    return samples + quiet_room(rng, len(samples) / RATE)


def write_household(folder: Path, takes: int = 3, **settings: object) -> Household:
    """`settings` are further top-level keys of the config."""
    rng = np.random.default_rng(0)
    for name, sound in EVENTS.items():
        for k in range(takes):
            write_wav(folder / f"sounds/{name}/{k + 1}.wav", take(sound, rng))
    for name, place in SCENES.items():
        write_wav(folder / f"sounds/{name}/1.wav", place(rng, 10))
    classes = {
        kind: {name: {"examples": [f"sounds/{name}"]} for name in names}
        for kind, names in (("events", EVENTS), ("scenes", SCENES))
    }
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump({"state_dir": "state", **classes, **settings}, sort_keys=False))

    rng = np.random.default_rng(1)
    scenes = [Label(0, 8, "rain"), Label(8, 18, "fan")]
    samples = np.concatenate([SCENES[scene.name](rng, scene.end_s - scene.start_s) for scene in scenes])
    events = []
    for name, start_s in (("doorbell", 4.0), ("microwave", 14.5)):
        played, start = EVENTS[name](rng), round(start_s * RATE)
        samples[start : start + len(played)] += played
        events.append(Label(start_s, start_s + len(played) / RATE, name))
    write_wav(folder / "stream.wav", samples)
    return Household(config, folder / "stream.wav", samples, events, scenes)

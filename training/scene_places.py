"""Invented places, mixed from real recordings: what the scene priors learn from.

A place is a few layers of sound. Its first clip draws on the first part of each recording and its other clips on the
rest, so that what they share is the kind of sound, never the same samples.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..audio.decoding import read_recording
from ..kernels.filtering import convolve, from_db
from ..kernels.timing import FRAME, RATE
from ..models.events.rooms import at_speed
from ..store.recordings import find_recordings
from .sources import esc50_rows

CLIP = 10 * RATE
CLIPS_PER_PLACE = 4
_FADE = RATE // 20


@dataclass(frozen=True)
class Material:
    ambiences: list[np.ndarray]  # long backgrounds
    textures: list[np.ndarray]  # shorter recordings that never fall silent
    kinds: list[list[np.ndarray]]  # recordings of each kind of passing sound


def read_material(ambience_folder: Path, esc50_folder: Path) -> Material:
    """Of ESC-50, only the training split's freely licensed clips."""
    sources = defaultdict(list)
    for row in sorted(esc50_rows(esc50_folder), key=lambda row: row["file"]):
        sources[row["class"], row["source"]].append(read_recording(esc50_folder / row["file"]))
    textures = []
    kinds: dict[str, list[np.ndarray]] = defaultdict(list)
    for (kind, _), clips in sources.items():
        kinds[kind] += clips
        if steady := [clip for clip in clips if _frame_powers(clip).min() > _frame_powers(clip).mean() / 1000]:
            textures.append(np.concatenate(steady))
    ambiences = [read_recording(path) for path in find_recordings([ambience_folder])]
    return Material(ambiences, textures, list(kinds.values()))


def invent_house(material: Material, n_places: int, rng: np.random.Generator) -> list[list[np.ndarray]]:
    """The clips of some places that are heard in one room through one microphone, and often over one hum.

    In half of the houses, many places are variations on one recording: real neighbours are that alike.
    """
    microphone_db = _colour_db(rng, 4) + rng.uniform(-3, 1) * _OCTAVES + _resonances_db(rng, 1.2)
    hum, theme = _bed(_recording(material, rng), rng), _recording(material, rng)
    theme_chance, hum_chance = rng.choice([0, 0.6]), rng.choice([0.1, 0.8])
    places = []
    for _ in range(n_places):
        layers = [_bed(theme if rng.random() < theme_chance else _recording(material, rng), rng)]
        if rng.random() < 0.4:
            layers.append(_bed(_recording(material, rng), rng) * from_db(rng.uniform(-15, 0)))
        if rng.random() < 0.6:
            layers.append(_bed(_room_tone(rng, with_motor=False), rng) * from_db(rng.uniform(-12, 4)))
        if rng.random() < 0.6:
            layers.append(_passing_sounds(material, rng) * from_db(rng.uniform(-12, 6)))
        if rng.random() < hum_chance:
            layers.append(hum * from_db(rng.uniform(-20, -3)))
        unrest_db = rng.uniform(0, 1.7) ** 2
        mixed = np.sum([layer * _drift(rng, unrest_db) for layer in layers], axis=0)
        level_db, change_db = rng.normal(-40, 8), rng.uniform(0, 1.2) ** 2
        colours = microphone_db + _colour_db(rng, 2) + np.array([_colour_db(rng, change_db) for _ in mixed])
        if rng.random() < 0.25:  # taught from another spot, or its sources move
            colours[0] += _resonances_db(rng, 2)
        clips = np.fft.irfft(np.fft.rfft(mixed, norm="ortho") * from_db(colours), norm="ortho")
        places.append(list(clips / clips.std() * from_db(level_db + rng.uniform(-7, 7, (len(clips), 1)))))
    return places


_OCTAVES = np.log2(np.fft.rfftfreq(CLIP, 1 / RATE).clip(40) / 1000).astype(np.float32)


def _colour_db(rng: np.random.Generator, spread_db: float) -> np.ndarray:
    return np.interp(_OCTAVES, np.linspace(-5, 3, 9), rng.normal(0, spread_db, 9)).astype(np.float32)


def _resonances_db(rng: np.random.Generator, most_db: float) -> np.ndarray:
    knots = rng.normal(0, rng.uniform(0, most_db), 300)
    return np.interp(np.linspace(0, len(knots) - 1, len(_OCTAVES)), range(len(knots)), knots).astype(np.float32)


def _frame_powers(samples: np.ndarray) -> np.ndarray:
    return np.square(samples[: len(samples) // FRAME * FRAME]).reshape(-1, FRAME).mean(1)


def _drift(rng: np.random.Generator, spread_db: float) -> np.ndarray:
    knots = rng.normal(0, spread_db, 4 * CLIPS_PER_PLACE)
    gains = from_db(
        np.interp(np.linspace(0, len(knots) - 1, CLIPS_PER_PLACE * CLIP // FRAME), range(len(knots)), knots)
    )
    return gains.repeat(FRAME).reshape(-1, CLIP)


def _recording(material: Material, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.15:
        return _room_tone(rng, with_motor=rng.random() < 0.5)
    pool = material.ambiences if rng.random() < 0.5 else material.textures
    return pool[rng.integers(len(pool))]


def _room_tone(rng: np.random.Generator, with_motor: bool) -> np.ndarray:
    """Steady noise, and perhaps a motor: most of what a home sounds like."""
    gains = from_db(_colour_db(rng, 4) + rng.uniform(-6, 0) * _OCTAVES)
    if with_motor:
        harmonics = rng.integers(400, 2000) * np.arange(1, 13)
        gains[harmonics] *= from_db(rng.normal(20, 10, len(harmonics)))
    return np.fft.irfft(np.fft.rfft(rng.standard_normal((3, CLIP), np.float32)) * gains).ravel()


def _bed(recording: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(CLIPS_PER_PLACE, CLIP) of unit power: one recording at another speed, looped where it is too short."""
    cut = min(len(recording) // 2, 2 * CLIP)
    parts = [recording[:cut]] + [recording[cut:]] * (CLIPS_PER_PLACE - 1)
    octaves = rng.uniform(-0.15, 0.15) + rng.choice([0, 0.04]) * rng.standard_normal(len(parts))
    n_voices = rng.choice([1, 4], p=[0.7, 0.3])  # several copies at once make a crowd, or a shower
    clips = np.zeros((CLIPS_PER_PLACE, CLIP), np.float32)
    for shift in rng.uniform(-0.1, 0.35, n_voices):
        clips += [_at_speed(part, 2 ** (shift + own), rng) for part, own in zip(parts, octaves, strict=True)]
    if rng.random() < 0.35:
        clips = _in_a_hall(clips, rng)
    return clips / clips.std()


def _at_speed(samples: np.ndarray, speed: float, rng: np.random.Generator) -> np.ndarray:
    return at_speed(_excerpt(samples, round(CLIP * speed) + _FADE, rng), speed)[:CLIP]


def _excerpt(samples: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    if len(samples) >= n:
        return samples[rng.integers(len(samples) - n + 1) :][:n]
    fade = np.sqrt(np.linspace(0, 1, _FADE, dtype=np.float32))
    loop = np.concatenate([samples[:_FADE] * fade + samples[-_FADE:] * fade[::-1], samples[_FADE:-_FADE]])
    return np.resize(np.roll(loop, rng.integers(len(loop))), n)


def _passing_sounds(material: Material, rng: np.random.Generator) -> np.ndarray:
    """(CLIPS_PER_PLACE, CLIP): sounds of a few kinds, each of about unit power, now and then or all at once."""
    kinds = [material.kinds[k] for k in rng.integers(len(material.kinds), size=rng.integers(1, 4))]
    count = round(2 ** rng.uniform(1, 6))
    track = np.zeros(CLIPS_PER_PLACE * CLIP, np.float32)
    for start in rng.integers(len(track), size=count):
        kind = kinds[rng.integers(len(kinds))]
        sound = kind[rng.integers(len(kind))]
        sound = sound[: round(RATE * rng.uniform(0.5, 5))] / (sound.std() + np.float32(1e-6))
        sound = sound[: len(track) - start] * from_db(rng.normal(0, 4))
        track[start : start + len(sound)] += sound * np.linspace(8, 0, len(sound), dtype=np.float32).clip(0, 1)
    return _in_a_hall(track.reshape(-1, CLIP), rng) / np.float32(max(1, count / 16) ** 0.5)


def _in_a_hall(clips: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n = round(RATE * rng.uniform(0.2, 1.5))
    response = rng.standard_normal(n, np.float32) * from_db(np.linspace(0, -50, n))
    response *= from_db(rng.uniform(-8, 8)) / np.linalg.norm(response)
    response[0] = 1
    return convolve(clips.ravel(), response / np.linalg.norm(response))[: clips.size].reshape(clips.shape)

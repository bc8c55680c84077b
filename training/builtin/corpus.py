"""Sounds played in made-up rooms and stored as band power, so that a training step only has to mix them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from rich.progress import track

from ...kernels.contrast import FLOOR_HOPS, hop_means
from ...kernels.spectrum import power_spectrum
from ...kernels.timing import HOP, HOP_FRAMES
from ...models.events.hearing import band_floor, band_power
from ...models.events.rooms import at_speed, at_unit_level, reverberate, room_tone
from ..synthesis import MAKERS, synthesise
from .sources import ambiences, recorded_clips

# Played much slower or faster, a sound is another kind of sound: (speed, how many rooms).
_SPEEDS = ((1.0, 6), (0.66, 2), (1.5, 3))
_TAKES = 2
BED_HOPS = 40


@dataclass(frozen=True)
class Corpus:
    bands: np.ndarray  # (n_frames, N_BANDS), all items end to end
    starts: np.ndarray  # (n_items + 1,)
    kinds: np.ndarray  # (n_items,); those under len(MAKERS) are synthesised
    families: np.ndarray  # (n_items,)
    beds: np.ndarray  # (n_beds, BED_HOPS * HOP_FRAMES, N_BANDS)
    floors: np.ndarray  # (n_beds, BED_HOPS, N_BANDS)

    @property
    def speech_kind(self) -> int:
        """Speech is the last source, and its own speed the first of its kinds."""
        return int(self.kinds.max()) + 1 - len(_SPEEDS)

    def save(self, folder: Path) -> None:
        for field in fields(self):
            np.save(folder / "partial.npy", getattr(self, field.name))
            (folder / "partial.npy").replace(folder / f"{field.name}.npy")

    @classmethod
    def is_saved(cls, folder: Path) -> bool:
        return all((folder / f"{field.name}.npy").exists() for field in fields(cls))

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        return cls(*(np.asarray(np.load(folder / f"{field.name}.npy", mmap_mode="r")) for field in fields(cls)))


def _heard(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    wet = reverberate(samples, rng) if rng.random() < 0.9 else np.pad(samples, (0, 640))
    bands = band_power(power_spectrum(at_unit_level(wet)))
    audible = np.flatnonzero(bands.sum(1) > bands.sum(1).max() * 1e-5)
    return bands[audible[0] : audible[-1] + 1]


def _items(data: Path, run: Path, n_families: int, rng: np.random.Generator) -> Iterator[tuple[str, str, np.ndarray]]:
    for family in track(range(n_families), "Synthesising"):
        for take in range(_TAKES):
            yield str(family % len(MAKERS)), str(family), _heard(synthesise(family, take), rng)
    for clip in track(list(recorded_clips(data, run)), "Replaying"):
        for speed, rooms in _SPEEDS:
            for _ in range(rooms):
                played = at_speed(clip.samples, speed * np.exp(rng.normal(0, 0.05)))
                yield f"{clip.kind} {speed}", f"{clip.kind} {clip.source} {speed}", _heard(played, rng)


def _beds(data: Path, count: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    recorded, n = list(ambiences(data).values()), (FLOOR_HOPS + BED_HOPS) * HOP
    for k in range(count):
        bed = room_tone(n, rng)
        if k % 3:
            ambience = recorded[rng.integers(len(recorded))]
            ambience = np.resize(np.roll(ambience, rng.integers(len(ambience))), 2 * n)
            ambience = reverberate(at_speed(ambience, rng.uniform(0.6, 1.3))[:n], rng)[:n]
            bed = at_unit_level(ambience) + bed * rng.uniform(0.1, 1)
        bands = band_power(power_spectrum(at_unit_level(bed)))
        yield bands[FLOOR_HOPS * HOP_FRAMES :], band_floor().push(hop_means(bands))[FLOOR_HOPS:]


def _numbered(names: tuple[str, ...]) -> np.ndarray:
    numbers = {name: k for k, name in enumerate(dict.fromkeys(names))}
    return np.array([numbers[name] for name in names])


def render_corpus(data: Path, run: Path, n_families: int) -> Corpus:
    rng = np.random.default_rng(0)
    kinds, families, items = zip(*_items(data, run, n_families, rng), strict=True)
    beds, floors = zip(*_beds(data, max(3, n_families // 40), rng), strict=True)
    starts = np.cumsum([0, *map(len, items)])
    return Corpus(
        np.concatenate(items), starts, _numbered(kinds), _numbered(families), np.stack(beds), np.stack(floors)
    )

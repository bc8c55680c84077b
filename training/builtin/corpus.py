"""Sounds played in rooms, stored as band power beside the teacher's features, so a step only mixes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rich.progress import track

from ...audio.level import at_level
from ...kernels.bands import band_power
from ...kernels.products import unit_rows
from ...kernels.spectrum import power_spectrum
from ...kernels.timing import FRAME, HOP, RATE, TICK
from ...models.events.encoding.yamnet import MIDDLE_WIDTH, WINDOW, Yamnet
from ...models.events.learning.rooms import at_speed, room_tone
from ..acoustics import Acoustics
from ..sources import Clip
from ..synthesis import MAKERS, synthesise

TYPES = ("synthesised", "esc50", "sound", "speech", "music", "ambience")
MIDDLE_TARGETS, EMBEDDING_TARGETS = 224, 128
_BED_HOPS = 40
# Played much slower or faster, a sound is another sound. Each speed is played in a room of its own.
_SPEEDS = {
    "esc50": (1, 1, 1, 0.6, 0.78, 1.28, 1.28, 1.65),
    "sound": (1, 1, 0.68, 1.45),
    "speech": (1, 1, 1, 1.3),
    "music": (1, 1.4),
    "ambience": (1, 1.4),
}


@dataclass(frozen=True)
class Corpus:
    bands: np.ndarray  # (n_frames, N_BANDS), all items end to end
    starts: np.ndarray  # (n_items + 1,), in frames
    types: np.ndarray  # (n_items,), of TYPES
    sources: np.ndarray  # (n_items,): items of one source are the same sound heard again
    families: np.ndarray  # (n_items,): items of one family are one object, or one kind of sound
    targets: np.ndarray  # (n_windows, MIDDLE_TARGETS + EMBEDDING_TARGETS): the teacher's, a tick apart
    first_windows: np.ndarray  # (n_items + 1,)
    ends: np.ndarray  # (n_windows,): the frame of its item at which each window ends
    loudness: np.ndarray  # (n_windows,)
    beds: np.ndarray  # (n_beds, n_frames, N_BANDS)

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


def repeated(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A short sound a few times, as knocks, barks and drips come."""
    period_s = np.exp(rng.uniform(np.log(0.15), 0))
    starts = (np.cumsum(period_s * rng.uniform(0.8, 1.2, rng.integers(2, 6))) * RATE).astype(int)
    mix = np.zeros(starts[-1] - starts[0] + 2 * len(samples), np.float32)
    for start in starts - starts[0]:
        again = at_speed(samples, rng.uniform(0.96, 1.04)) * rng.uniform(0.6, 1)
        mix[start : start + len(again)] += again
    return mix


def _dry_items(clips: Sequence[Clip], n_families: int, acoustics: Acoustics) -> Iterator[tuple]:
    """Each item's type, source, family and samples."""
    rng, music = acoustics.rng, [clip.samples for clip in clips if clip.type == "music"]
    for family in track(range(n_families), "Synthesising"):
        for take in range(2):
            yield "synthesised", f"{family}", f"{family}", synthesise(family, take)
    for clip in track(clips, "Playing"):
        for speed in _SPEEDS[clip.type]:
            played = at_speed(clip.samples, speed * np.exp(rng.normal(0, 0.03)))
            if clip.type == "speech":
                played = acoustics.talk(played, music)
            elif len(played) < RATE and rng.random() < 0.4:
                played = repeated(played, rng)
            yield clip.type, f"{clip.family} {clip.source} {speed}", f"{clip.family} {speed}", played


def _render(dry: np.ndarray, teacher: Yamnet, hiss: np.ndarray, acoustics: Acoustics) -> tuple[np.ndarray, ...]:
    """An item's bands, and its audible windows' features, ends and loudness."""
    rng = acoustics.rng
    wet = at_level(acoustics.in_a_room(dry) if rng.random() < 0.9 else np.pad(dry, (0, 2 * FRAME)), 0)
    bands = band_power(power_spectrum(wet))
    audible = np.flatnonzero(bands.sum(1) > bands.sum(1).max() * 1e-5)
    bands, wet = bands[audible[0] : audible[-1] + 1], wet[audible[0] * FRAME : (audible[-1] + 1) * FRAME]
    ends = np.arange(rng.integers(4, 28), len(bands) + 36, TICK // FRAME)
    windows = sliding_window_view(np.pad(wet, WINDOW), WINDOW)[ends * FRAME]
    loudness = np.sqrt(np.einsum("ij,ij->i", windows, windows))
    loudness /= loudness.max() + 1e-12
    loudness[loudness < 0.08] = 0
    noise = hiss[rng.integers(len(hiss) - WINDOW) :][:WINDOW] * np.float32(0.02)
    middle, embedding, _ = teacher(windows[loudness > 0] + noise)
    features = np.zeros((len(ends), middle.shape[1] + embedding.shape[1]), np.float16)
    features[loudness > 0] = np.hstack([middle, embedding])
    return bands, features, ends, loudness


def _principal_components(rows: np.ndarray, audible: np.ndarray, width: int) -> np.ndarray:
    """Halfway whitened, so that a few broad contrasts do not drown the fine ones."""
    sample = rows[np.flatnonzero(audible)[:: 1 + len(rows) // 40_000]].astype(np.float32)
    mean, spread = sample.mean(0), sample.std(0) + 0.1 * sample.std(0).mean()
    variances, directions = np.linalg.eigh(np.cov(((sample - mean) / spread).T, dtype=np.float32))
    axes = (directions / spread[:, None] * variances.clip(1e-6) ** -0.33)[:, -width:]
    return np.concatenate([unit_rows((part - mean) @ axes) for part in np.array_split(rows, 1 + len(rows) // 10_000)])


def _beds(clips: Sequence[Clip], count: int, acoustics: Acoustics) -> Iterator[np.ndarray]:
    rng = acoustics.rng
    recorded, n = [clip.samples for clip in clips if clip.type == "ambience"], _BED_HOPS * HOP
    for k in range(count):
        bed = room_tone(n, rng)
        if k % 2:
            ambience = np.resize(recorded[rng.integers(len(recorded))], 2 * n)
            ambience = acoustics.in_a_room(at_speed(ambience, rng.uniform(0.5, 1.3))[:n])[:n]
            bed = at_level(ambience, 0) + bed * rng.uniform(0.2, 1)
        yield band_power(power_spectrum(at_level(bed, 0)))


def _numbered(names: Sequence[str]) -> np.ndarray:
    return np.unique(names, return_inverse=True)[1]


def render_corpus(clips: Sequence[Clip], acoustics: Acoustics, teacher: Yamnet, n_families: int) -> Corpus:
    hiss = np.concatenate([room_tone(4 * RATE, acoustics.rng) for _ in range(20)])
    dry_items = _dry_items(clips, n_families, acoustics)
    items = [(*names, *_render(dry, teacher, hiss, acoustics)) for *names, dry in dry_items]
    types, sources, families, bands, features, ends, loudness = zip(*items, strict=True)
    middle, embedding = np.split(np.concatenate(features), [MIDDLE_WIDTH], 1)
    audible = np.concatenate(loudness) > 0
    targets = [
        _principal_components(middle, audible, MIDDLE_TARGETS),
        _principal_components(embedding, audible, EMBEDDING_TARGETS),
    ]
    return Corpus(
        bands=np.concatenate(bands),
        starts=np.cumsum([0, *map(len, bands)]),
        types=np.array([TYPES.index(name) for name in types]),
        sources=_numbered(sources),
        families=_numbered(families),
        targets=np.hstack(targets),
        first_windows=np.cumsum([0, *map(len, ends)]),
        ends=np.concatenate(ends),
        loudness=np.concatenate(loudness),
        beds=np.stack(list(_beds(clips, max(3, n_families // len(MAKERS)), acoustics))),
    )

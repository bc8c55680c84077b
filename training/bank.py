"""Making a negative bank: the views of many ordinary sounds, none of which a class may fire on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ..models.events.encoding.manifest import BANK
from ..models.events.encoding.views import Views
from ..models.events.learning.augmentation import INTERFERENCE, N_VARIANTS, Plays, play
from .synthesis import synthesise

_FIRST_FAMILY = 1_000_000  # past those that the built-in encoder learns from
_SOUNDS_A_ROOM = 4
_BED_SHARE, _CAMERA_SHARE = 0.4, 0.12
_TAKES_ROOMS = 5  # each kind of interference is in one of this many rooms, as it is for a take
_TICKS_A_SOUND = 6
_COVERED = 0.7  # the squared distance within which a chosen row stands for another


def synthesised_sounds(count: int) -> Iterator[np.ndarray]:
    return (synthesise(_FIRST_FAMILY + k, 0) for k in range(count))


def in_rooms(
    sounds: Iterable[np.ndarray], seed: int, beds: Sequence[np.ndarray] = (), interfere: bool = False
) -> Iterator[tuple[Plays, list]]:
    """A few sounds at a time, and for each some of the ticks that hear it."""
    rng, waiting = np.random.default_rng(seed), iter(sounds)
    while some := list(islice(waiting, _SOUNDS_A_ROOM)):
        bed = beds[int(rng.integers(len(beds)))] if beds and rng.random() < _BED_SHARE else None
        if interfere and (number := int(rng.integers(_TAKES_ROOMS * N_VARIANTS))) < len(INTERFERENCE) * N_VARIANTS:
            bed = INTERFERENCE[number // N_VARIANTS](number % N_VARIANTS)  # or heads would learn it from their takes
        plays = play(some, rng.uniform(3, 28, len(some)), rng, bed, camera=rng.random() < _CAMERA_SHARE)
        heard = (np.flatnonzero((plays.which == k) & (plays.shares > 0)) for k in range(len(some)))
        yield plays, [np.sort(rng.permutation(ticks)[:_TICKS_A_SOUND]) for ticks in heard]


def describe_each(
    sounds: Iterable[np.ndarray], views: Views, seed: int, beds: Sequence[np.ndarray] = ()
) -> Iterator[np.ndarray]:
    """For each sound, the rows of some ticks that hear it."""
    for plays, chosen in in_rooms(sounds, seed, beds, interfere=True):
        ticks, rows = views.describe(plays.samples, np.isin(np.arange(len(plays.which)), np.concatenate(chosen)))
        yield from (rows[np.searchsorted(ticks, own)] for own in chosen)


def unlike_each_other(rows: np.ndarray, columns: slice, most: int) -> np.ndarray:
    """Farthest-point sampling of up to `most` rows: a steady sound needs few, and a changing one many."""
    if not len(rows):
        return rows
    chosen, distances = [len(rows) // 2], np.full(len(rows), np.inf)
    for _ in range(most - 1):
        distances = np.minimum(distances, np.square(rows[:, columns] - rows[chosen[-1], columns]).sum(1))
        if distances.max() < _COVERED:
            break
        chosen.append(int(distances.argmax()))
    return rows[chosen]


def as_bytes(rows: np.ndarray) -> np.ndarray:
    """For rows whose length does not matter. Six bits lose nothing that counts, and compress better."""
    return np.round(rows / np.abs(rows).max(1, keepdims=True) * 31).astype(np.int8)


def write_bank(folder: Path, kept: Sequence[np.ndarray], views: Views) -> np.ndarray:
    """The encoder's bank, from each sound's rows. Returns the sound that each row is from."""
    rows, sounds = np.concatenate(kept), np.repeat(np.arange(len(kept), dtype=np.int32), [len(one) for one in kept])
    embeddings = np.hstack([as_bytes(rows[:, columns]) for columns in views.columns[: views.pitch]])
    np.savez_compressed(folder / BANK, embeddings=embeddings, sounds=sounds)
    return sounds

"""The negative bank: what an encoder makes of many ordinary sounds, none of which a detector may fire on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ..models.events.encoders import BANK_STEPS, Encoders
from ..models.events.manifest import BANK
from ..models.events.replay import replay
from .synthesis import synthesise

_FIRST_FAMILY = 1_000_000  # past those that the built-in encoder learns from
_SOUNDS_A_ROOM = 4


def synthesised_sounds(count: int) -> Iterator[np.ndarray]:
    return (synthesise(_FIRST_FAMILY + k, 0) for k in range(count))


def in_rooms(
    sounds: Iterable[np.ndarray], encoders: Encoders, seed: int, beds: Sequence[np.ndarray] = ()
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each sound, the features of the hops that hear it, and how much of it they hold."""
    rng, waiting = np.random.default_rng(seed), iter(sounds)
    while some := list(islice(waiting, _SOUNDS_A_ROOM)):
        bed = beds[int(rng.integers(len(beds)))] if beds and rng.random() < 0.5 else None
        bed = None if bed is None else np.roll(bed, rng.integers(len(bed)))
        rows, which, shares = replay(some, rng.uniform(3, 28, len(some)), encoders, rng, bed)
        yield from ((rows[which == k], shares[which == k]) for k in range(len(some)))


def _unlike_each_other(rows: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows that cover the rest: a steady sound needs few, and a changing one many."""
    chosen = [len(rows) // 2]
    distances = np.full(len(rows), np.inf)
    for _ in range(most - 1):
        distances = np.minimum(distances, np.square(rows - rows[chosen[-1]])[:, :-1].sum(1))
        if distances.max() < 0.35:
            break
        chosen.append(int(distances.argmax()))
    return rows[chosen]


def write_bank(folder: Path, sounds: Iterable[np.ndarray], beds: Sequence[np.ndarray] = (), most: int = 6) -> None:
    """Keep up to `most` windows of each sound, as bytes."""
    encoders = Encoders([folder])
    kept = [_unlike_each_other(rows, most) for rows, _ in in_rooms(sounds, encoders, 0, beds) if len(rows)]
    embeddings, pitches = np.split(np.concatenate(kept)[:, :-1], encoders.edges[1:], 1)
    np.savez_compressed(
        folder / BANK,
        embeddings=np.round(embeddings / np.abs(embeddings).max(1, keepdims=True) * BANK_STEPS).astype(np.int8),
        pitches=np.round(pitches * BANK_STEPS).astype(np.int8),
        sounds=np.repeat(np.arange(len(kept), dtype=np.int32), [len(rows) for rows in kept]),
    )

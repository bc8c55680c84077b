"""Pairs of windows that hold the same family of sound, in different rooms, noise and company."""

from dataclasses import dataclass

import numpy as np

from ...kernels.contrast import contrast
from ...kernels.filtering import from_db
from ...kernels.jit import kernel
from ...kernels.timing import HOP_FRAMES
from ...models.events.hearing import N_BANDS
from ..synthesis import MAKERS
from ..synthesis.tones import music as music_maker
from .corpus import BED_HOPS, Corpus
from .network import WINDOW_FRAMES

_HOPS = 8  # a little more than a window, which lets the recent peak settle
_FRAMES = _HOPS * HOP_FRAMES
_RECORDED_SHARE = 0.5
CROWDED_SHARE = 0.35  # of windows, in which a fainter sound plays too


@dataclass(frozen=True)
class Batch:
    """Row k and row k + n_pairs are a pair."""

    pictures: np.ndarray  # (2 * n_pairs, 2, WINDOW_FRAMES, N_BANDS)
    clean: np.ndarray  # (2 * n_pairs, WINDOW_FRAMES, N_BANDS): the sound's shape with no noise
    kinds: np.ndarray
    families: np.ndarray


class Batches:
    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._corpus, self._rng = corpus, np.random.default_rng(seed)
        order = np.argsort(corpus.families, kind="stable")
        self._members = np.split(order, np.flatnonzero(np.diff(corpus.families[order])) + 1)
        recorded = corpus.kinds >= len(MAKERS)
        self._pools = np.flatnonzero(~recorded), np.flatnonzero(recorded)
        speech, music = (
            np.flatnonzero(corpus.kinds == kind) for kind in (corpus.speech_kind, MAKERS.index(music_maker))
        )
        self._radio = np.concatenate([np.resize(speech, len(music)), music])
        self._loudness = np.cumsum(np.sqrt(corpus.bands.sum(1)), dtype=np.float64)
        self._phases = np.cos(self._rng.uniform(0, np.pi, (50 * _FRAMES, N_BANDS))).astype(np.float32)
        self._phases *= np.linspace(1.6, 0.6, N_BANDS, dtype=np.float32)  # wide bands average the phase away

    def draw(self, n_pairs: int, crowded_share: float = CROWDED_SHARE) -> Batch:
        corpus, rng, n = self._corpus, self._rng, 2 * n_pairs
        first = self._items(n_pairs)
        kin = [self._members[family] for family in corpus.families[first]]
        items = np.append(
            first, [members[int(k * len(members))] for members, k in zip(kin, rng.random(n_pairs), strict=True)]
        )
        # Both halves of a pair are bent alike, which makes a new family of it.
        # Some pairs then drift apart, as two dogs do, and others stay as close as two takes of one door.
        drift = np.tile(rng.random(n_pairs), 2)
        shifts = np.tile(rng.normal(0, 2, n_pairs), 2) + rng.normal(0, 0.1 + drift**2)
        tempos = np.exp(np.tile(rng.normal(0, 0.15, n_pairs), 2) + rng.normal(0, 0.04 + 0.12 * drift))
        colours = np.tile(self._colours_db(n_pairs, 4), (2, 1)) + self._colours_db(n, 1.5) * (1 + 2 * drift[:, None])
        above_db = np.where(rng.random(n) < 0.85, rng.uniform(1, 27, n), rng.uniform(25, 60, n))
        sounds = self._windows(items, shifts, tempos, above_db[:, None] + colours)
        crowded = np.flatnonzero(rng.random(n) < crowded_share)
        company_db = above_db[crowded] - rng.uniform(4, 20, len(crowded))
        guests = np.where(
            rng.random(len(crowded)) < 0.6, rng.choice(self._radio, len(crowded)), self._items(len(crowded))
        )
        company = self._windows(guests, shifts[crowded], tempos[crowded], company_db[:, None] + colours[crowded])
        clean = sounds[:, -WINDOW_FRAMES:] / (sounds.max((1, 2), keepdims=True) + np.float32(1e-12))
        sounds[crowded] += company
        pictures = np.stack([self._in_noise(sound) for sound in sounds])
        return Batch(pictures, np.sqrt(np.sqrt(clean)), corpus.kinds[items], corpus.families[items])

    def _items(self, count: int) -> np.ndarray:
        synthesised, recorded = (self._rng.choice(pool, count) for pool in self._pools)
        return np.where(self._rng.random(count) < _RECORDED_SHARE, recorded, synthesised)

    def _colours_db(self, count: int, spread_db: float) -> np.ndarray:
        ripples = np.cos(np.pi * np.arange(1, 6)[:, None] * np.linspace(0, 1, N_BANDS)) / np.arange(1, 6)[:, None]
        return self._rng.normal(0, spread_db, (count, 5)) @ ripples

    def _windows(self, items: np.ndarray, shifts: np.ndarray, tempos: np.ndarray, gains_db: np.ndarray) -> np.ndarray:
        """Windows that each hold a loud moment of an item, often an early one, since a start must be found soon."""
        rng, starts, stops = self._rng, self._corpus.starts[items], self._corpus.starts[items + 1]
        before, through = self._loudness[starts], self._loudness[stops - 1]
        moments = np.searchsorted(self._loudness, before + (through - before) * rng.random(len(items)) ** 1.5)
        ends = moments + rng.uniform(8, WINDOW_FRAMES - 16, len(items)) * tempos
        frames = ends[:, None] - tempos[:, None] * np.arange(_FRAMES)[::-1]
        return _gather(self._corpus.bands, starts, stops, frames.astype(np.int64), shifts, from_db(2 * gains_db))

    def _in_noise(self, sound: np.ndarray) -> np.ndarray:
        corpus, (which, when, phase, mishap, other) = self._corpus, self._rng.random(5)
        bed, hop = int(which * len(corpus.beds)), int(when * (BED_HOPS - _HOPS))
        noise, floors = corpus.beds[bed, hop * HOP_FRAMES :][:_FRAMES], corpus.floors[bed, hop : hop + _HOPS]
        if mishap < 0.12:  # the room has just changed, and the floor has not caught up
            floors = np.minimum(
                floors, corpus.floors[int(other * len(corpus.beds)), :_HOPS] * np.float32(1 - 8 * mishap)
            )
        elif mishap < 0.14:  # a noise gate
            noise, floors = noise * (sound.sum(1) > noise.sum(1))[:, None], floors * np.float32(1e-9)
        mixed = _add_at_random_phase(sound, noise, self._phases[int(phase * (len(self._phases) - _FRAMES)) :])
        return contrast(mixed, floors, 0)[0][:, -WINDOW_FRAMES:]


@kernel
def _gather(
    bands: np.ndarray, starts: np.ndarray, stops: np.ndarray, frames: np.ndarray, shifts: np.ndarray, gains: np.ndarray
) -> np.ndarray:
    """(n_windows, n_frames, N_BANDS): the given frames, moved up by `shifts` bands; silence outside an item."""
    windows = np.zeros((len(frames), frames.shape[1], N_BANDS), np.float32)
    for k in range(len(frames)):
        places = np.clip(np.arange(N_BANDS) - shifts[k], 0, N_BANDS - 1.001)
        below = places.astype(np.uint32)
        upper = ((places - below) * gains[k]).astype(np.float32)
        lower = gains[k] - upper
        for t, frame in enumerate(frames[k]):
            if starts[k] <= frame < stops[k]:
                row = bands[frame]
                for band in range(N_BANDS):
                    windows[k, t, band] = row[below[band]] * lower[band] + row[below[band] + 1] * upper[band]
    return windows


@kernel
def _add_at_random_phase(sound: np.ndarray, noise: np.ndarray, phases: np.ndarray) -> np.ndarray:
    return sound + noise + np.sqrt(sound * noise) * phases[: len(sound)]

"""Pairs of windows that hold the same sound under the conditions of a house, mixed as band power."""

from dataclasses import dataclass

import numpy as np

from ...kernels.bands import N_BANDS
from ...kernels.feature_maps import feature_maps
from ...kernels.filtering import from_db
from ...kernels.jit import kernel
from ...kernels.noise_floor import NoiseFloor, hop_levels
from ...kernels.timing import FRAME, HOP_FRAMES, RATE
from ...models.events.encoding.front_end import SHORT_FLOOR_HOPS
from .corpus import TYPES, Corpus
from .network import WINDOW_FRAMES

_MAP_HOPS = 8  # a little more than a window, which lets the recent peak settle
_FRAMES = (_MAP_HOPS + SHORT_FLOOR_HOPS - 2) * HOP_FRAMES
_TYPE_SHARES = {"synthesised": 0.28, "esc50": 0.27, "sound": 0.31, "speech": 0.08, "music": 0.03, "ambience": 0.03}
_FAMILY_SHARES = {"esc50": 0.35, "sound": 0.8}  # of pairs that are two recordings of a family, not one heard twice
_CAMERA_BAND = 48  # about 3.8 kHz


@dataclass(frozen=True)
class Batch:
    """Row k and row k + n_pairs are a pair."""

    maps: np.ndarray  # (2 * n_pairs, N_MAPS, WINDOW_FRAMES, N_BANDS)
    clean: np.ndarray  # (2 * n_pairs, WINDOW_FRAMES, N_BANDS): the sound's shape with no noise
    targets: np.ndarray  # what the teacher makes of the clean sound
    families: np.ndarray


class Batches:
    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._corpus, self._rng = corpus, np.random.default_rng(seed)
        self._sources, self._families = _members(corpus.sources), _members(corpus.families)
        self._loudness = np.append(0, np.cumsum(corpus.loudness, dtype=np.float64))
        weights = np.sqrt(np.diff(self._loudness[corpus.first_windows]))  # a long item holds more to learn
        for k, name in enumerate(TYPES):
            weights[corpus.types == k] *= _TYPE_SHARES[name] / (weights[corpus.types == k].sum() + 1e-9)
        self._chances = np.cumsum(weights) / weights.sum()
        self._programmes = [np.flatnonzero(corpus.types == TYPES.index(name)) for name in ("speech", "music")]
        self._phases = np.cos(self._rng.uniform(0, np.pi, (50 * _FRAMES, N_BANDS))).astype(np.float32)
        self._phases *= np.linspace(1.6, 0.6, N_BANDS, dtype=np.float32)  # wide bands average the phase away
        self._floor = NoiseFloor(SHORT_FLOOR_HOPS, N_BANDS)

    def draw(self, n_pairs: int) -> Batch:
        corpus, rng, n = self._corpus, self._rng, 2 * n_pairs
        first = self._items(n_pairs)
        items = np.append(first, [self._partner(item) for item in first])
        # Some pairs drift apart, as two dogs do, and others stay as close as two takes of one door.
        drift = np.tile(rng.random(n_pairs), 2)
        shifts = np.tile(rng.normal(0, 1.2, n_pairs), 2) + rng.normal(0, 0.1 + 0.9 * drift**2)
        tempos = np.exp(np.tile(rng.normal(0, 0.1, n_pairs), 2) + rng.normal(0, 0.04 + 0.14 * drift))
        colours = np.tile(self._colours_db(n_pairs, 2.5), (2, 1)) + self._colours_db(n, 1.5) * (1 + 2 * drift[:, None])
        above_db = np.where(rng.random(n) < 0.85, rng.uniform(1, 27, n), rng.uniform(25, 55, n))
        ends, targets = self._moments(items)
        sounds = self._windows(items, ends, shifts, tempos, above_db[:, None] + colours)
        _reverberate(sounds, rng.uniform(0.15, 0.8, n), (rng.random(n) < 0.35) * from_db(rng.uniform(-20, 4, n)))
        clean = sounds[:, -WINDOW_FRAMES:] / (sounds.max((1, 2), keepdims=True) + np.float32(1e-12))
        self._add_interference(sounds, items, above_db)
        maps = np.stack([self._in_a_house(sound, level) for sound, level in zip(sounds, above_db, strict=True)])
        return Batch(maps, np.sqrt(np.sqrt(clean)), targets, corpus.families[items])

    def _partner(self, item: int) -> int:
        corpus = self._corpus
        if self._rng.random() < _FAMILY_SHARES.get(TYPES[corpus.types[item]], 0):
            kin = self._families[corpus.families[item]]
        else:
            kin = self._sources[corpus.sources[item]]
        return kin[self._rng.integers(len(kin))]

    def _items(self, count: int) -> np.ndarray:
        return np.searchsorted(self._chances, self._rng.random(count))

    def _colours_db(self, count: int, spread_db: float) -> np.ndarray:
        ripples = np.cos(np.pi * np.arange(1, 6)[:, None] * np.linspace(0, 1, N_BANDS)) / np.arange(1, 6)[:, None]
        return self._rng.normal(0, spread_db, (count, 5)) @ ripples

    def _moments(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A loud moment of each item, often an early one, and the mean of the teacher's two windows up to it."""
        corpus, rng = self._corpus, self._rng
        firsts, stops = corpus.first_windows[items], corpus.first_windows[items + 1]
        before, through = self._loudness[firsts], self._loudness[stops]
        places = before + (through - before) * rng.random(len(items)) ** 1.2
        latest = (np.searchsorted(self._loudness, places, "right") - 1).clip(firsts, stops - 1)
        both = np.stack([latest, np.maximum(latest - 1, firsts)])
        targets = (corpus.targets[both] * (corpus.loudness[both] * [[1], [0.7]])[..., None]).sum(0)
        return corpus.ends[latest] + rng.uniform(-2, 8, len(items)), targets.astype(np.float32)

    def _windows(
        self, items: np.ndarray, ends: np.ndarray, shifts: np.ndarray, tempos: np.ndarray, gains_db: np.ndarray
    ) -> np.ndarray:
        starts, stops = self._corpus.starts[items], self._corpus.starts[items + 1]
        frames = (starts + ends)[:, None] - 1 - tempos[:, None] * np.arange(_FRAMES)[::-1]
        return _gather(self._corpus.bands, starts, stops, frames.astype(np.int64), shifts, from_db(2 * gains_db))

    def _add_interference(self, sounds: np.ndarray, items: np.ndarray, above_db: np.ndarray) -> None:
        """Talk and music may be as loud as the sound, so the encoder learns to hear past them. Adds in place."""
        corpus, rng = self._corpus, self._rng
        is_programme = corpus.types[items] >= TYPES.index("speech")
        for pool, share, least_db in (*zip(self._programmes, (0.2, 0.13), (-2, 0), strict=True), (None, 0.06, 6)):
            rows = np.flatnonzero(rng.random(len(items)) < share)
            guests = self._items(len(rows)) if pool is None else rng.choice(pool, len(rows))
            lengths = corpus.starts[guests + 1] - corpus.starts[guests]
            ends = lengths * rng.uniform(0.3, 1, len(rows)) + 10
            levels_db = above_db[rows] - least_db - 7 * is_programme[rows] - 16 * rng.random(len(rows)) ** 1.5
            gains_db = levels_db[:, None] + self._colours_db(len(rows), 3)
            sounds[rows] += self._windows(guests, ends, rng.normal(0, 1, len(rows)), np.ones(len(rows)), gains_db)

    def _bed(self) -> np.ndarray:
        which, when = self._rng.random(2)
        bed = self._corpus.beds[int(which * len(self._corpus.beds))]
        return bed[int(when * (len(bed) - _FRAMES)) :][:_FRAMES]

    def _in_a_house(self, sound: np.ndarray, above_db: float) -> np.ndarray:
        phase, fan, camera, mishap, when, start, depth = self._rng.random(7)
        noise = self._bed()
        if fan < 0.15:  # the noise has only just begun
            noise, onset = noise.copy(), int(start * (_FRAMES - WINDOW_FRAMES / 2 - 30))
            noise[:onset] *= np.float32(10 ** (-3 * depth))
        mixed = _add_at_random_phase(sound, noise, self._phases[int(phase * (len(self._phases) - _FRAMES)) :])
        if camera < 0.12 and 2 * sound[:, :_CAMERA_BAND].sum() > sound.sum():
            band = _CAMERA_BAND if camera < 0.09 else _CAMERA_BAND + int(12 * depth)
            mixed[:, :band] += mixed.mean(1, keepdims=True) * np.float32(2e-4)  # mu-law's noise follows the signal
            mixed[:, band:] *= np.maximum(0.08 ** np.arange(1, 1 + N_BANDS - band), 10 ** (-4 - 5 * start))
        silent_until = int(when * (_FRAMES - 20))
        if mishap < 0.1 and 4 * sound[:silent_until].sum() < sound.sum():
            # A dropout has just ended, or listening has just begun.
            mixed[0 if mishap < 0.06 else max(0, silent_until - 50) : silent_until] = 0
        elif mishap > 0.97 and above_db > 10:  # a noise gate
            mixed *= (sound.sum(1) > noise.sum(1))[:, None]
        self._floor.reset()
        floors = self._floor.push(*hop_levels(mixed))
        first = len(floors) - _MAP_HOPS
        return feature_maps(mixed[first * HOP_FRAMES :], floors[first:], np.zeros(2, np.float32))[:, -WINDOW_FRAMES:]


def _members(numbers: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)


@kernel
def _reverberate(windows: np.ndarray, decays_s: np.ndarray, gains: np.ndarray) -> None:
    """Adds a second room's tail in place, as enrolment does to a take that has one already."""
    for k in np.flatnonzero(gains):
        tail, kept = np.zeros(N_BANDS, np.float32), np.float32(10 ** (-6 * FRAME / RATE / decays_s[k]))
        for frame in windows[k]:
            for band in range(N_BANDS):
                direct = frame[band]
                frame[band] = (direct + gains[k] * tail[band]) / (1 + gains[k])
                tail[band] += (direct - tail[band]) * (1 - kept)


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

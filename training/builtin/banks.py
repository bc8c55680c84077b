"""The banks that ship, of every view, and YAMNet's whitening."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.progress import track

from ...audio.level import at_level
from ...kernels.timing import RATE, TICK
from ...models.events.encoding.bank import BANK_STEPS, tail
from ...models.events.encoding.views import PITCH_BANK, YAMNET_BANK, YAMNET_WHITENING, YAMNET_WIDTHS, Views
from ...models.events.encoding.yamnet import WINDOW, Yamnet
from ...models.events.learning.rooms import at_speed, reverberate, room_tone
from ..bank import as_bytes, describe_each, in_rooms, synthesised_sounds, unlike_each_other, write_bank
from ..sources import Clip
from ..synthesis import synthesise
from ..whitening import fit_whitening

BANK_CLIPS = "bank-clips.json"  # in the run's folder: the family and source of each of the bank's sounds
_SHARES = {"sound": 0.27, "speech": 0.5, "music": 0.7, "ambience": 0.5}  # most effects are unlike a house's sounds
_ROWS_A_SOUND, _PAIRS = 4, 2
_LONGEST = 5 * RATE
_OWN_LOGIT = -1.0


def _sounds(clips: Sequence[Clip], n_synthesised: int, rng: np.random.Generator) -> Iterator[Clip]:
    music = [clip.samples for clip in clips if clip.type == "music"]
    for clip in clips:
        if clip.type == "esc50":
            yield from (replace(clip, samples=at_speed(clip.samples, speed)) for speed in (0.82, 1, 1.2))
        elif clip.type == "speech" and music and rng.random() < 0.2:
            under = np.resize(at_level(music[rng.integers(len(music))], rng.uniform(-14, -2)), len(clip.samples))
            yield replace(clip, samples=at_level(clip.samples, 0) + under)
        elif rng.random() < _SHARES[clip.type]:
            yield clip
    yield from (Clip("sound", "", "", samples) for samples in synthesised_sounds(n_synthesised))
    yield from (Clip("ambience", "", "", room_tone(_LONGEST, rng)) for _ in range(n_synthesised // 10))


def _as_takes(sounds: Iterable[np.ndarray], rng: np.random.Generator, share: float) -> Iterator[np.ndarray]:
    """A take is played with the room that it was recorded in. Unless negatives are too, heads learn that room."""
    return (reverberate(sound, rng) if rng.random() < share else sound for sound in sounds)


def _windows(sounds: Iterable[np.ndarray], seed: int) -> Iterator[np.ndarray]:
    """For each sound, the windows of _PAIRS ticks that hear it."""
    rng = np.random.default_rng(seed)
    for plays, chosen in in_rooms(sounds, seed):
        for ticks in chosen:
            ends = (rng.choice(ticks, _PAIRS, p=plays.shares[ticks] / plays.shares[ticks].sum()) + 1) * TICK
            yield np.array([plays.samples[end - WINDOW : end] for end in ends])


def write_yamnet_whitening(clips: Sequence[Clip], yamnet: Yamnet, folder: Path, n_synthesised: int) -> None:
    """By how a sound varies between rooms, and between the takes of its family."""
    rng, families = np.random.default_rng(0), defaultdict(list)
    for clip in clips:
        families[clip.family].append(clip.samples[:_LONGEST])
    pairs = [(one, kin[rng.integers(len(kin))]) for kin in families.values() for one in kin]
    pairs += [(synthesise(family, 0), synthesise(family, 1)) for family in range(2 * n_synthesised)]
    first, second = (
        [
            np.concatenate(view)
            for view in zip(*map(yamnet, _windows(_as_takes(sounds, rng, 0.5 + k / 2), k)), strict=True)
        ]
        for k, sounds in enumerate(zip(*pairs, strict=True))
    )
    arrays = [a for k, width in enumerate(YAMNET_WIDTHS) for a in fit_whitening(first[k], second[k], width, shrink=0.5)]
    names = "middle_mean", "middle_axes", "mean", "axes"
    np.savez(folder / YAMNET_WHITENING, allow_pickle=False, **dict(zip(names, map(np.float16, arrays), strict=True)))


def _label_tails(peaks: np.ndarray, families: Sequence[str]) -> np.ndarray:
    """Each label's tail, without the families that YAMNet mostly gives that very label."""
    numbers, peaks = np.unique(families, return_inverse=True)[1], peaks.copy()
    lowest = peaks.min(0)
    for number in range(numbers.max() + 1):
        own = peaks[numbers == number]
        peaks[numbers == number] = np.where(np.median(own, 0) > _OWN_LOGIT, lowest, own)
    rare, spread = tail(peaks)
    return np.array([rare, np.maximum(spread, 1)])


def write_banks(clips: Sequence[Clip], views: Views, run: Path, n_synthesised: int) -> None:
    rng = np.random.default_rng(0)
    sounds = list(_sounds(clips, n_synthesised, rng))
    sounds = [sounds[k] for k in rng.permutation(len(sounds))]
    beds = [at_level(clip.samples, 0) for clip in clips if clip.type == "ambience"]
    described = list(
        describe_each(_as_takes((clip.samples for clip in track(sounds, "Banks")), rng, 0.8), views, 0, beds)
    )
    kept = [unlike_each_other(rows, views.columns[0], _ROWS_A_SOUND) for rows in described]
    numbers, rows = write_bank(views.builtin, kept, views), np.concatenate(kept)
    pitch, middle, embedding, labels = views.columns[views.pitch :]
    pitches = np.round(rows[:, pitch] * BANK_STEPS / 3).astype(np.int8) * np.int8(3)  # coarse, so that it compresses
    np.savez_compressed(views.builtin / PITCH_BANK, pitches=pitches, sounds=numbers)
    heard = [k for k, own in enumerate(described) if len(own)]
    label_peaks = np.array([described[k][:, labels].max(0) for k in heard])
    np.savez_compressed(
        views.builtin / YAMNET_BANK,
        middle=as_bytes(rows[:, middle]),
        embedding=as_bytes(rows[:, embedding]),
        label_tails=_label_tails(label_peaks, [sounds[k].family or str(k) for k in heard]),
    )
    (run / BANK_CLIPS).write_text(json.dumps([(clip.family, clip.source) for clip in sounds]))

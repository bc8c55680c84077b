"""The banks that ship, of every view, and YAMNet's whitening."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rich.progress import track

from ...audio.level import at_level
from ...kernels.timing import RATE, TICK
from ...models.events.encoding.views import TALK, YAMNET_BANK, YAMNET_WHITENING, YAMNET_WIDTHS, Views
from ...models.events.encoding.yamnet import WINDOW, Yamnet
from ...models.events.learning.rooms import at_speed, room_tone
from ..acoustics import Acoustics
from ..bank import as_bytes, describe_each, in_rooms, synthesised_sounds, unlike_each_other, write_bank
from ..sources import Clip
from ..synthesis import synthesise
from ..whitening import fit_whitening

_ESC50_SPEEDS = 0.82, 1, 1.2
_EFFECTS_SHARE = 0.38  # most are unlike a house's sounds
_TALK_SHARE = 0.6
_TALK = "speech", "music"
_ROWS_A_SOUND, _PAIRS = 4, 2
_LONGEST = 5 * RATE


@dataclass(frozen=True)
class BankSound:
    type: str
    family: str
    source: str
    rows: np.ndarray  # (n_windows, n_features)


def _sounds(clips: Sequence[Clip], n_synthesised: int, acoustics: Acoustics) -> Iterator[Clip]:
    rng, music = acoustics.rng, [clip.samples for clip in clips if clip.type == "music"]
    for clip in clips:
        if clip.type == "esc50":
            versions = [at_speed(clip.samples, speed) for speed in _ESC50_SPEEDS]
        elif clip.type == "speech":
            versions = [clip.samples, acoustics.talk(clip.samples, music)]
        elif clip.type == "music":
            versions = [clip.samples, acoustics.from_a_loudspeaker(at_speed(clip.samples, rng.uniform(0.8, 1.3)))]
        else:
            versions = [clip.samples] * (rng.random() < _EFFECTS_SHARE)
        kept = (samples for samples in versions if clip.type not in _TALK or rng.random() < _TALK_SHARE)
        yield from (replace(clip, samples=samples) for samples in kept)
    yield from (Clip("sound", "", "", samples) for samples in synthesised_sounds(n_synthesised))
    yield from (Clip("ambience", "", "", room_tone(_LONGEST, rng)) for _ in range(n_synthesised // 10))


def _as_takes(sounds: Iterable[np.ndarray], acoustics: Acoustics, share: float) -> Iterator[np.ndarray]:
    """A take is played with the room that it was recorded in. Unless negatives are too, heads learn that room."""
    return (acoustics.in_a_room(sound) if acoustics.rng.random() < share else sound for sound in sounds)


def _windows(sounds: Iterable[np.ndarray], seed: int) -> Iterator[np.ndarray]:
    """For each sound, the windows of _PAIRS ticks that hear it."""
    rng = np.random.default_rng(seed)
    for plays, chosen in in_rooms(sounds, seed):
        for ticks in chosen:
            ends = (rng.choice(ticks, _PAIRS, p=plays.shares[ticks] / plays.shares[ticks].sum()) + 1) * TICK
            yield np.array([plays.samples[end - WINDOW : end] for end in ends])


def write_yamnet_whitening(
    clips: Sequence[Clip], acoustics: Acoustics, yamnet: Yamnet, folder: Path, n_synthesised: int
) -> None:
    """By how a sound varies between rooms, and between the takes of its family."""
    families = defaultdict(list)
    for clip in clips:
        families[clip.family].append(clip.samples[:_LONGEST])
    pairs = [(one, kin[acoustics.rng.integers(len(kin))]) for kin in families.values() for one in kin]
    pairs += [(synthesise(family, 0), synthesise(family, 1)) for family in range(n_synthesised)]
    first, second = (
        [
            np.concatenate(view)
            for view in zip(*map(yamnet, _windows(_as_takes(sounds, acoustics, 0.5 + k / 2), k)), strict=True)
        ]
        for k, sounds in enumerate(zip(*pairs, strict=True))
    )
    arrays = [a for k, width in enumerate(YAMNET_WIDTHS) for a in fit_whitening(first[k], second[k], width, shrink=0.5)]
    names = "middle_mean", "middle_axes", "mean", "axes"
    np.savez(folder / YAMNET_WHITENING, allow_pickle=False, **dict(zip(names, map(np.float16, arrays), strict=True)))


def describe_bank(clips: Sequence[Clip], acoustics: Acoustics, views: Views, n_synthesised: int) -> list[BankSound]:
    sounds = list(_sounds(clips, n_synthesised, acoustics))
    sounds = [sounds[k] for k in acoustics.rng.permutation(len(sounds))]
    beds = [at_level(clip.samples, 0) for clip in clips if clip.type == "ambience"]
    played = _as_takes((clip.samples for clip in track(sounds, "Banks")), acoustics, 0.8)
    return [
        BankSound(clip.type, clip.family, clip.source, unlike_each_other(rows, views.columns[0], _ROWS_A_SOUND))
        for clip, rows in zip(sounds, describe_each(played, views, 0, beds), strict=True)
    ]


def write_banks(sounds: Sequence[BankSound], views: Views) -> None:
    """Those of the encoder and of YAMNet, and the talk head."""
    kept = [sound.rows for sound in sounds]
    numbers, rows = write_bank(views.builtin, kept, views), np.concatenate(kept)
    middle, embedding = (as_bytes(rows[:, columns]) for columns in views.columns[views.pitch + 1 : -1])
    np.savez_compressed(views.builtin / YAMNET_BANK, middle=middle, embedding=embedding)
    is_talk = np.array([sound.type == "speech" for sound in sounds])[numbers]
    weights, bias = _talk_head(rows[:, : views.columns[views.pitch].start], is_talk)
    np.savez_compressed(views.builtin / TALK, is_talk=is_talk, weights=weights, bias=bias)


def _talk_head(rows: np.ndarray, is_talk: np.ndarray) -> tuple[np.ndarray, float]:
    """LDA, scaled so that the median window scores 1 if it is talk, and 0 if not."""
    covariance = np.cov(rows.T)
    covariance += np.eye(len(covariance)) * 0.3 * covariance.diagonal().mean()
    weights = np.linalg.solve(covariance, rows[is_talk].mean(0) - rows.mean(0))
    talk, other = (np.median(rows[own] @ weights) for own in (is_talk, ~is_talk))
    return (weights / (talk - other)).astype(np.float32), -other / (talk - other)

"""Telling the sound that a user means from the stirs of a restless room: a clock, traffic, talk."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...kernels.spectrum import power_spectrum
from ...kernels.timing import FRAME, HOP_FRAMES, RATE
from ...models.events.finding import LONGEST_PAUSE_S, find_sounds
from ...models.events.hearing import band_power

Span = tuple[int, int]  # start and stop, in samples

MARGIN = RATE  # of room on either side of a sound

_BRIEF = 4 * RATE  # a longer sound may be a restless room, with the wanted sound somewhere in it
_LONGEST_SOUND = 30 * RATE
_PIECE = 10 * RATE
_AROUND = 40 * RATE
_BANDS_JOINED = 4
_CLEAR_DB = 12.0  # above the room's median; most gusts, passing cars and ticks stay below it
_BUSY_QUANTILE = 0.85  # what a restless room does all the time lies below it
_PEAK_DB, _EDGE_DB = 8.0, 4.0  # above that


def clear_sounds(samples: np.ndarray, sounds: list[Span]) -> list[Span]:
    """Those that, at some pitch, stand well above the rest of the recording."""
    levels = _levels_db(samples)
    frames = [slice(start // FRAME, stop // FRAME + 1) for start, stop in sounds]
    is_room = np.ones(len(levels), bool)
    for span in frames:
        is_room[span] = False
    if is_room.sum() < HOP_FRAMES:  # cut to size, so there is nothing to compare with
        return sounds
    least = np.median(levels[is_room], 0) + _CLEAR_DB
    return [sound for sound, span in zip(sounds, frames, strict=True) if (levels[span] > least).any()]


def distinct_sounds(samples: np.ndarray) -> Iterator[tuple[int, int, bool]]:
    """The start and stop of each, margins included, and whether it is only the noise around a clearer one."""
    for first, last in find_sounds(samples):
        inner = _sounds_within(samples, first, last)
        for start, stop in inner:
            yield max(0, start - MARGIN // 2), stop + MARGIN // 2, False
        # Talk or television never pauses, and the wanted sound may be anywhere in it.
        n_pieces = 1 if last - first <= _LONGEST_SOUND else (last - first) // _PIECE
        for start, stop in pairwise(np.linspace(first, last, n_pieces + 1, dtype=int).tolist()):
            yield max(0, start - MARGIN), stop + MARGIN, bool(inner)


def _sounds_within(samples: np.ndarray, first: int, last: int) -> list[Span]:
    """Empty if the stretch is one sound."""
    if last - first <= _BRIEF:
        return []
    stretch, room = samples[first:last], np.concatenate([samples[:first][-_AROUND:], samples[last:][:_AROUND]])
    if len(room) < _PIECE or len(stretch) > 2 * _LONGEST_SOUND:  # longer than any tune, so it is the room itself
        room = stretch
    inner = [(first + start, first + stop) for start, stop in _unusual_sounds(stretch, room)]
    return [] if any(stop - start > len(stretch) - 2 * MARGIN for start, stop in inner) else inner


def _unusual_sounds(samples: np.ndarray, room: np.ndarray) -> list[Span]:
    """What rises above the busier moments of `room`, even where the recording never falls quiet."""
    heights = (_levels_db(samples) - np.quantile(_levels_db(room), _BUSY_QUANTILE, 0)).max(1)
    edges = np.flatnonzero(np.diff(heights > _EDGE_DB, prepend=False, append=False)).reshape(-1, 2)
    sounds: list[Span] = []
    for first, stop in edges.tolist():
        if heights[first:stop].max() > _PEAK_DB:
            goes_on = sounds and first * FRAME - sounds[-1][1] <= LONGEST_PAUSE_S * RATE
            sounds.append((sounds.pop()[0] if goes_on else first * FRAME, stop * FRAME))
    return sounds


def _levels_db(samples: np.ndarray) -> np.ndarray:
    """(n_frames, n_wide_bands), each a mean over a hop, which a mere click hardly raises."""
    bands = band_power(power_spectrum(samples))
    bands = bands.reshape(len(bands), bands.shape[1] // _BANDS_JOINED, _BANDS_JOINED).mean(2)
    if len(bands):
        bands = sliding_window_view(np.pad(bands, ((HOP_FRAMES // 2,), (0,)), "edge"), HOP_FRAMES + 1, 0).mean(2)
    return 10 * np.log10(bands + 1e-20)

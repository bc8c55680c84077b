"""Telling the sound that a user means from a restless background: a clock, traffic, talk."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..kernels.timing import FRAME, HOP_FRAMES, RATE
from .activity import Span, detect, find_sounds, mel_spectrogram, smoothed

MARGIN = RATE  # of background on either side of a sound

_BRIEF = 4 * RATE  # a longer sound may be a restless background, with the wanted sound somewhere in it
_LONGEST_SOUND = 30 * RATE
_PIECE = 10 * RATE
_AROUND = 40 * RATE
_CLEAR_MARGIN = 5.5  # on the median power; most gusts, passing cars and ticks are not detected above that
_ROOM_QUANTILE, _ROOM_MARGIN = 0.2, 2.0  # steady noise is not detected above that
_BUSY_QUANTILE, _BUSY_MARGIN = 0.85, 2.0  # what a restless background does all the time lies below that


def clear_sounds(samples: np.ndarray, sounds: list[Span]) -> list[Span]:
    """Those that stand well above the rest of the recording."""
    power = _sustained_power(samples)
    frames = [slice(start // FRAME, stop // FRAME + 1) for start, stop in sounds]
    is_background = np.ones(len(power), bool)
    for span in frames:
        is_background[span] = False
    if is_background.sum() < HOP_FRAMES:  # cut to size, so there is nothing to compare with
        return sounds
    background = _CLEAR_MARGIN * np.median(power[is_background], 0)
    return [sound for sound, span in zip(sounds, frames, strict=True) if detect(power[span], background)]


def rises_above_room(samples: np.ndarray, span: Span) -> bool:
    """Whether this stretch holds any sound, however faint, that the recording's quietest moments lack."""
    power, inside = _sustained_power(samples), slice(span[0] // FRAME, span[1] // FRAME + 1)
    bands = mel_spectrogram(samples)[inside]
    return bool(len(bands) and detect(bands, _ROOM_MARGIN * np.quantile(power, _ROOM_QUANTILE, 0)))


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
    """What rises above the busier moments around this stretch. Empty if the stretch is one sound."""
    if last - first <= _BRIEF:
        return []
    stretch, around = samples[first:last], np.concatenate([samples[:first][-_AROUND:], samples[last:][:_AROUND]])
    if len(around) < _PIECE or len(stretch) > 2 * _LONGEST_SOUND:  # longer than any tune, so it is background itself
        around = stretch
    background = _BUSY_MARGIN * np.quantile(_sustained_power(around), _BUSY_QUANTILE, 0)
    inner = [(first + FRAME * a, first + FRAME * b) for a, b in detect(_sustained_power(stretch), background)]
    return [] if any(stop - start > len(stretch) - 2 * MARGIN for start, stop in inner) else inner


def _sustained_power(samples: np.ndarray) -> np.ndarray:
    """Band power averaged over a hop, which a mere click hardly raises."""
    bands = mel_spectrogram(samples)
    return smoothed(bands, HOP_FRAMES + 1) if len(bands) else bands

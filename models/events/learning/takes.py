"""Choosing the part of a take that is learnt, and separating it from its background by a time-frequency mask."""

from functools import cache

import numpy as np

from ....audio.activity import Span, detect, grouped, hysteresis, smoothed
from ....audio.description import describe_pitch
from ....audio.level import level_dbfs
from ....kernels.bands import band_power
from ....kernels.filtering import istft, stft
from ....kernels.spectrum import BINS, WINDOW
from ....kernels.timing import FRAME, RATE
from .take_mask import STEP, estimate, step_power

_SILENT_DBFS = -85
_ROOM_DBFS = -45  # steady audio is an empty room below this, and a sound that fills the take above it
_RESTLESS_SHARE = 0.2  # a take of which more stands out is not steady
_EDGE, _PEAK = 0.25, 0.7  # of the take's highest probability
_ODDS_RANGE = 20  # under those of the take's likeliest sound
_SIDE = 2 * RATE  # of background beside a part that the user chose
_LONGEST = 48 * RATE  # that is worked on at once
_GAIN_KNEES = (0.08, 0.6)  # shares of the power: a doubtful band is kept whole, since it may be the sound's own


@cache
def _bands_to_bins() -> np.ndarray:
    """(N_BANDS, BINS): interpolates between the bands' centres."""
    centres = band_power(np.eye(BINS, dtype=np.float32)).argmax(0)
    return np.array([np.interp(np.arange(BINS), centres, row) for row in np.eye(len(centres))], np.float32)


def find_parts(samples: np.ndarray) -> list[Span]:
    """The (start, stop) samples of each occurrence of the taught sound. Empty if the take is silent."""
    return _locate(samples)[0]


def isolate(samples: np.ndarray, part: Span | None = None) -> list[np.ndarray]:
    """Each of those parts, up to 48 s of it, with whatever else sounds in it suppressed.

    `part` is the user's own choice. All that it holds is kept, less the background of the rest of the take.
    """
    return [sound for _, sound in isolate_in_place(samples, part)]


def isolate_in_place(samples: np.ndarray, part: Span | None = None) -> list[tuple[int, np.ndarray]]:
    """The same, each with its first sample."""
    if part:
        return [(part[0], sound) for sound in _chosen(samples, part)]
    parts, mask = _locate(samples)
    return [(start, _masked(samples, mask, (start, min(stop, start + _LONGEST)))) for start, stop in parts]


def describe(samples: np.ndarray, part: Span | None = None) -> str:
    """What is learnt from a take, such as "1.2 s, tone at 3.3 kHz, -31 dB"."""
    if not (parts := isolate(samples, part)):
        return f"{len(samples) / RATE:.1f} s of nothing"
    learnt = np.concatenate(parts)
    return f"{len(learnt) / RATE:.1f} s, {describe_pitch(learnt)}, {level_dbfs(learnt):.0f} dB"


def _locate(samples: np.ndarray) -> tuple[list[Span], np.ndarray]:
    power = step_power(samples)
    levels_dbfs = 10 * np.log10(power.sum(1) + 1e-20)
    if levels_dbfs.max() < _SILENT_DBFS or (levels_dbfs.max() < _ROOM_DBFS and not _stands_out(power).any()):
        return [], np.zeros_like(power)
    activity, mask = estimate(power)
    # The network does not know the level, so it may take a quiet room for a machine that fills the take.
    if np.median(levels_dbfs) < _ROOM_DBFS and np.quantile(activity, 0.2) > _EDGE * activity.max():
        stands_out = _stands_out(power)
        activity *= stands_out | (stands_out.mean() > _RESTLESS_SHARE)
    sounds = grouped(hysteresis(activity, _EDGE * activity.max(), _PEAK * activity.max()), RATE / STEP)
    # A washer's drum may pass for the taught sound, but far less surely than the beeps after it.
    odds = [peak / (1 - peak + 1e-6) for peak in (activity[bursts[0][0] : bursts[-1][1]].max() for bursts in sounds)]
    sounds = [bursts for bursts, own in zip(sounds, odds, strict=True) if own * _ODDS_RANGE >= max(odds)]
    parts = [(max(0, (bursts[0][0] - 1) * STEP), min(len(samples), bursts[-1][1] * STEP + FRAME)) for bursts in sounds]
    return [(start, stop) for start, stop in parts if start < stop], mask


def _chosen(samples: np.ndarray, part: Span) -> list[np.ndarray]:
    """Spectral subtraction. The background is the quieter side's, since the sound may go on past one end."""
    start, stop = part[0], min(part[1], len(samples), part[0] + _LONGEST)
    if level_dbfs(samples[start:stop]) < _SILENT_DBFS:
        return []
    first = max(0, start - _SIDE)
    nearby, span = samples[first : stop + _SIDE], (start - first, stop - first)
    power = step_power(nearby)
    sides, inside = (
        (power[: span[0] // STEP], power[span[1] // STEP + 1 :]),
        power[span[0] // STEP : span[1] // STEP + 1],
    )
    background = np.min([np.median(side, 0) for side in sides if len(side) > 4] or [np.zeros_like(power[0])], 0)
    mask = 1 - 2 * background / (smoothed(power, 3) + 1e-20)
    # A part that was cut from a longer, steady sound has only itself on both sides.
    return [_masked(nearby, mask if detect(inside, 2 * background) else np.ones_like(mask), span)]


def _stands_out(power: np.ndarray) -> np.ndarray:
    """(n_steps,): whether a sound rises above the take's quietest fifth."""
    flags = np.zeros(len(power), bool)
    for steps in np.array_split(np.arange(len(power)), 1 + len(power) * STEP // _LONGEST):
        for first, stop in detect(power[steps], 1.5 * np.quantile(power[steps], 0.2, 0)):
            flags[steps[first:stop]] = True
    return flags


def _masked(samples: np.ndarray, mask: np.ndarray, part: Span) -> np.ndarray:
    # Filtered with the audio around it, since the cut ends of a hum would be left behind as clicks.
    first = max(0, part[0] - WINDOW)
    audio = samples[first : part[1] + WINDOW]
    spectra = stft(audio - audio.mean(), WINDOW)
    steps = ((first + FRAME * np.arange(len(spectra))) // STEP).clip(max=len(mask) - 1)
    gains = np.interp(mask[steps], _GAIN_KNEES, (0, 1)).astype(np.float32) @ _bands_to_bins()
    return istft(spectra * gains, len(audio))[part[0] - first : part[1] - first]

"""A small network that estimates where in a take, in time and in frequency, the taught sound is.

It sees the whole take at once and no absolute level. `python -m earmark.training.takes` rebuilds its weights.
"""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ....audio.activity import mel_spectrogram, running_minimum, smoothed
from ....kernels.bands import N_BANDS
from ....kernels.timing import FRAME, RATE
from ..encoding.manifest import BUILTIN, TAKE_MASK

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

WEIGHTS = BUILTIN / TAKE_MASK
STEP = 2 * FRAME  # samples between the network's rows
N_FEATURES = 8

_RANGE_DB = 80  # below the loudest band; anything fainter counts as digital silence
_FLOOR_STRIDE, _FLOOR_STEPS = 5, 50
_MOST_STEPS = 48 * RATE // STEP  # that the network sees at once
_CONTEXT_STEPS = 75


def step_power(samples: np.ndarray) -> np.ndarray:
    """(n_samples,) -> (n_steps, N_BANDS). The count is even, since the network halves it."""
    bands = mel_spectrogram(samples if len(samples) >= FRAME else np.pad(samples, (0, FRAME - len(samples))))
    whole = len(bands) // 4 * 4
    power = np.empty((-(-len(bands) // 4) * 2, N_BANDS), np.float32)
    np.mean(bands[:whole].reshape(-1, 2, N_BANDS), 1, out=power[: whole // 2])
    power[whole // 2 :] = bands[whole:].sum(0) / max(1, len(bands) - whole)
    return power


def features(power: np.ndarray) -> np.ndarray:
    """(n_steps, N_BANDS) -> (N_FEATURES, n_steps, N_BANDS): the level against six references, and the position."""
    levels = 10 * np.log10(power / (power.max() + 1e-30) + np.float32(10 ** (-_RANGE_DB / 10)))
    ranked = np.sort(levels[levels.max(1) >= min(10 - _RANGE_DB, levels.max())], 0)
    coarse = smoothed(levels, _FLOOR_STRIDE)[::_FLOOR_STRIDE]
    length, steps = _FLOOR_STEPS // _FLOOR_STRIDE, np.arange(len(levels))
    before, after = running_minimum(coarse, length), running_minimum(coarse[::-1], length)[::-1]
    # Morphological opening: the level of whatever lasts for the whole length, such as a hum under a chime.
    lasting = -running_minimum(-after, length)
    references = [
        -40,
        ranked[len(ranked) // 6],
        ranked[len(ranked) * 2 // 3],
        before[steps // _FLOOR_STRIDE],
        after[steps // _FLOOR_STRIDE],
        lasting[steps // _FLOOR_STRIDE],
    ]
    maps = np.empty((N_FEATURES, *levels.shape), np.float32)
    for out, reference in zip(maps, references, strict=False):
        out[:] = np.arcsinh((levels - reference) / 12)
    maps[-2] = np.linspace(-1, 1, N_BANDS)
    maps[-1] = np.exp(-np.minimum(steps, steps[::-1]) * (2 * STEP / RATE))[:, None]
    return maps


def estimate(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability that the taught sound is audible, (n_steps,), and its share of the power, (n_steps, N_BANDS).

    A long take is first condensed: each stretch gives up all but its likeliest third, until the rest fits. The steps
    that were given up count half, which can prolong a sound but not make one.
    """
    activity, mask, kept = np.zeros(len(power), np.float32), np.zeros_like(power), np.arange(len(power))
    while len(kept) > _MOST_STEPS:
        stretches = [pairs.ravel() for pairs in np.array_split(kept.reshape(-1, 2), -(-len(kept) // _MOST_STEPS))]
        for steps in stretches:
            activity[steps], mask[steps] = _run(power[steps])
        kept = np.concatenate([_likeliest_third(steps, activity[steps]) for steps in stretches])
    final, mask[kept] = _run(power[kept])
    activity *= final.max() / 2
    activity[kept] = final
    return activity, mask


def _likeliest_third(steps: np.ndarray, activity: np.ndarray) -> np.ndarray:
    nearby = np.convolve(activity, np.hanning(_CONTEXT_STEPS), "same")[::2]
    return steps.reshape(-1, 2)[np.sort(np.argsort(-nearby)[: len(nearby) // 3])].ravel()


def _run(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    activity, mask = _session().run(None, {"features": features(power)[None]})
    return activity[0], mask[0]


@cache
def _session() -> "InferenceSession":
    from ..encoding.runtime import open_session  # commands that only list recordings need not load onnxruntime

    return open_session(WEIGHTS)

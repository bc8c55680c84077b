"""Measuring and setting the level of audio. 0 dBFS is an RMS of 1."""

import numpy as np

from ..kernels.timing import FRAME

CLIP_LEVEL = 0.985  # a sample beyond this is clipped; it is under 1 because resampling rounds the flat tops off

_ACTIVE_RANGE = 100  # 20 dB
_TINY_POWER = 1e-20  # keeps digital silence finite


def level_dbfs(samples: np.ndarray) -> float:
    """The RMS level, at least -120."""
    return float(10 * np.log10(float(np.square(samples).sum()) / max(len(samples), 1) + 1e-12))


def frame_power(samples: np.ndarray) -> np.ndarray:
    """(n_samples,) -> the mean square of each 20 ms. The last frame is filled with zeros."""
    return np.square(np.pad(samples, (0, -len(samples) % FRAME))).reshape(-1, FRAME).mean(1)


def at_level(samples: np.ndarray, dbfs: float) -> np.ndarray:
    """Scale to this active level: that of the frames within 20 dB of the loudest, so that pauses do not count."""
    power = frame_power(samples)
    active = float(power[power >= power.max() / _ACTIVE_RANGE].mean())
    return samples * np.float32(10 ** (dbfs / 20) / (active + _TINY_POWER) ** 0.5)


def clipped_share(samples: np.ndarray) -> float:
    return float(np.count_nonzero(np.abs(samples) > CLIP_LEVEL) / max(len(samples), 1))

"""Noise estimation by minimum statistics."""

import numpy as np

from .jit import kernel
from .timing import HOP_FRAMES

_TINY = np.float32(1e-12)  # far under 24-bit noise; it keeps digital silence from dividing by zero
_GAP_POWER = np.float32(1e-7)  # of a whole frame: 20 dB under the noise of 16-bit rounding


class NoiseFloor:
    """Each band's lowest level in the last `n_hops` hops. Hops with a gap of zeros say nothing of the room."""

    def __init__(self, n_hops: int, n_bands: int) -> None:
        self._recent = np.empty((n_hops, n_bands), np.float32)
        self.reset()

    def reset(self) -> None:
        self._count = 0

    def push(self, levels: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """What `hop_levels` returns -> the floor at each hop, (n_hops, n_bands)."""
        if levels.shape != (len(whole), self._recent.shape[1]):
            raise ValueError(f"expected {len(whole)} hops of {self._recent.shape[1]} bands, got shape {levels.shape}")
        floors, self._count = _running_minimum(levels, whole, self._recent, self._count)
        return floors


@kernel(fastmath=True)
def _running_minimum(levels: np.ndarray, whole: np.ndarray, recent: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Updates `recent`, a ring into which `count` hops have gone."""
    floors = np.empty_like(levels)
    for hop in range(len(levels)):
        floor = floors[hop]
        if whole[hop]:
            for band in range(len(floor)):
                recent[count % len(recent), band] = levels[hop, band]
            count += 1
        first = recent[0] if count else levels[hop]
        for band in range(len(floor)):
            floor[band] = max(first[band], _TINY)
        for age in range(1, min(count, len(recent))):
            for band in range(len(floor)):
                floor[band] = min(floor[band], max(recent[age, band], _TINY))
    return floors, count


@kernel(fastmath=True)
def hop_levels(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n_frames, n_bands) -> each hop's mean (n_hops, n_bands), and whether it is free of gaps (n_hops,)."""
    means = np.zeros((len(power) // HOP_FRAMES, power.shape[1]), np.float32)
    whole = np.ones(len(means), np.bool_)
    for frame in range(len(means) * HOP_FRAMES):
        row, mean, total = power[frame], means[frame // HOP_FRAMES], np.float32(0)
        for band in range(len(row)):
            mean[band] += row[band] * np.float32(1 / HOP_FRAMES)
            total += row[band]
        whole[frame // HOP_FRAMES] &= total > _GAP_POWER
    return means, whole

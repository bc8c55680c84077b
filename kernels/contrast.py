"""What stands out from the room: spectra measured against a running noise floor, so that gain cancels."""

import numpy as np

from .jit import kernel
from .timing import HOP_FRAMES

FLOOR_HOPS = 42  # 10 s: a sound that lasts longer than this becomes part of the room
_GUESS_HOPS = 12
_SILENCE = np.float32(1e-12)  # far under 24-bit noise; it keeps digital silence from dividing by zero
_PEAK_DECAY = np.float32(0.93)  # a frame: 16 dB a second
_DEPTH = np.float32(3e-5)  # nothing counts that lies 45 dB under the recent peak, however quiet the room


class NoiseFloor:
    """Each band's lowest level in the last FLOOR_HOPS hops."""

    def __init__(self, quiet_room: np.ndarray) -> None:
        """`quiet_room` caps the floor at first, or a sound that opens a file would be taken for the room."""
        self._quiet_room = quiet_room
        self.reset()

    def reset(self) -> None:
        self._recent = np.full((FLOOR_HOPS, len(self._quiet_room)), np.inf, np.float32)
        self._recent[_GUESS_HOPS] = self._quiet_room
        self._lowest = self._recent.min(0)
        self._count = 0

    def push(self, levels: np.ndarray) -> np.ndarray:
        """(n_hops, n_bands) mean power -> the floor at each hop, same shape."""
        floors = _running_minimum(levels, self._recent, self._lowest, self._count)
        self._count += len(levels)
        return floors


@kernel
def _running_minimum(levels: np.ndarray, recent: np.ndarray, lowest: np.ndarray, count: int) -> np.ndarray:
    """Updates `recent`, a ring of past levels, and `lowest`, its column minima."""
    floors = np.empty_like(levels)
    for hop in range(len(levels)):
        slot = (count + hop) % FLOOR_HOPS
        for band in range(levels.shape[1]):
            leaving = recent[slot, band]
            recent[slot, band] = levels[hop, band]
            if levels[hop, band] <= lowest[band]:
                lowest[band] = levels[hop, band]
            elif leaving == lowest[band]:
                least = levels[hop, band]
                for other in range(FLOOR_HOPS):
                    least = min(least, recent[other, band])
                lowest[band] = least
            floors[hop, band] = lowest[band] + _SILENCE
    return floors


@kernel
def hop_means(power: np.ndarray) -> np.ndarray:
    """(n_frames, n_bands) -> (n_hops, n_bands)."""
    means = np.zeros((len(power) // HOP_FRAMES, power.shape[1]), np.float32)
    for frame in range(len(means) * HOP_FRAMES):
        row, mean = power[frame], means[frame // HOP_FRAMES]
        for band in range(len(row)):
            mean[band] += row[band] * np.float32(1 / HOP_FRAMES)
    return means


def contrast(bands: np.ndarray, floors: np.ndarray, peak: float) -> tuple[np.ndarray, float]:
    """Two pictures of the sound: its height above the floor, and its own shape once the floor is taken away.

    bands : (n_frames, n_bands) power
    floors : (n_hops, n_bands)
    peak : the recent peak, as the previous call returned it; 0 at the start
    Returns (2, n_frames, n_bands), and the new peak.
    """
    if len(bands) > len(floors) * HOP_FRAMES or bands.shape[1] != floors.shape[1]:
        raise ValueError(f"floors of shape {floors.shape} do not cover bands of shape {bands.shape}")
    pictures, peak = _ratios(bands, floors, np.float32(peak))
    np.log(pictures[0], out=pictures[0])
    pictures[0] *= np.float32(0.2)
    return pictures, peak


@kernel(error_model="numpy")
def _ratios(bands: np.ndarray, floors: np.ndarray, peak: np.float32) -> tuple[np.ndarray, np.float32]:
    pictures = np.empty((2, len(bands), bands.shape[1]), np.float32)
    room = np.float32(0)
    for frame in range(len(bands)):
        power, floor = bands[frame], floors[frame // HOP_FRAMES]
        height, shape = pictures[0, frame], pictures[1, frame]
        if frame % HOP_FRAMES == 0:
            room = np.float32(0)
            for level in floor:  # Numba's sum() would import SciPy at every start
                room += level / np.float32(len(floor))
        for band in range(len(power)):
            shape[band] = max(power[band] - np.float32(3) * floor[band], np.float32(0))
        peak = max(peak * _PEAK_DECAY, np.float32(8) * room)
        for band in range(len(power)):
            peak = max(peak, shape[band])
        for band in range(len(power)):
            height[band] = np.float32(1) + power[band] / (floor[band] + peak * _DEPTH)
            shape[band] = np.float32(2) * np.sqrt(np.sqrt(shape[band] / peak))
    return pictures, peak

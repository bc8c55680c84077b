"""An encoder's input: the spectrogram against the noise floor and the recent peak, so that gain cancels."""

import numpy as np

from .jit import kernel
from .timing import HOP_FRAMES

N_MAPS = 3
_PEAK_DECAY = np.float32(0.93)  # a frame: 16 dB a second
_DEPTH = np.float32(3e-5)  # nothing counts that lies 45 dB under the recent peak, however quiet the room


def feature_maps(bands: np.ndarray, floors: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """The log height above the floor; the shape after spectral subtraction; and the shape as it is.

    Only the last shows a steady sound, which becomes its own floor.

    bands : (n_frames, n_bands) power
    floors : (n_hops, n_bands)
    peaks : (2,) float32, the recent peaks of the two shapes, updated; zeros at the start
    Returns (N_MAPS, n_frames, n_bands).
    """
    if len(bands) > len(floors) * HOP_FRAMES or bands.shape[1] != floors.shape[1]:
        raise ValueError(f"floors of shape {floors.shape} do not cover bands of shape {bands.shape}")
    maps = _ratios(bands, floors, peaks)
    np.log(maps[0], out=maps[0])
    maps[0] *= np.float32(0.2)
    return maps


@kernel(error_model="numpy", fastmath={"nnan", "ninf", "nsz", "reassoc"})
def _ratios(bands: np.ndarray, floors: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    maps = np.empty((N_MAPS, len(bands), bands.shape[1]), np.float32)
    room, peak, loudest = np.float32(0), peaks[0], peaks[1]
    for frame in range(len(bands)):
        power, floor = bands[frame], floors[frame // HOP_FRAMES]
        height, shape, plain = maps[0, frame], maps[1, frame], maps[2, frame]
        if frame % HOP_FRAMES == 0:
            room = np.float32(0)
            for band in range(len(floor)):  # Numba's sum() would import SciPy at every start
                room += floor[band] / np.float32(len(floor))
        for band in range(len(power)):
            shape[band] = max(power[band] - np.float32(3) * floor[band], np.float32(0))
        peak, loudest = max(peak * _PEAK_DECAY, np.float32(8) * room), max(loudest * _PEAK_DECAY, room)
        for band in range(len(power)):
            peak, loudest = max(peak, shape[band]), max(loudest, power[band])
        for band in range(len(power)):
            height[band] = np.float32(1) + power[band] / (floor[band] + peak * _DEPTH)
        for band in range(len(power)):
            shape[band] = np.float32(2) * np.sqrt(np.sqrt(shape[band] / peak))
        for band in range(len(power)):
            plain[band] = np.float32(2) * np.sqrt(np.sqrt(np.sqrt(power[band] / loudest)))
    peaks[0], peaks[1] = peak, loudest
    return maps

"""Cheap looks at whether anything is sounding, so that the encoders can rest in a quiet room."""

import numpy as np

from .jit import kernel
from .timing import FRAME, HOP_FRAMES

_OCTAVES, _SPAN = 5, 4 * FRAME  # down to 250 Hz
_N_RECENT, _MARGIN = 48, 10**0.8  # blocks; 8 dB


@kernel(fastmath=True)
def sounding_hops(bands: np.ndarray, floors: np.ndarray, burst: float, tone: float) -> np.ndarray:
    """Is there a wide, short burst or a narrow, long tone in each hop?

    bands : (n_frames, n_bands) power
    floors : (n_hops, n_bands)
    burst, tone : how many times the floor a quarter of the bands must reach in one frame, or one band over the hop
    """
    n_bands = bands.shape[1]
    sounding = np.zeros(len(floors), np.bool_)
    lasting, inverse = np.empty(n_bands, np.float32), np.empty(n_bands, np.float32)
    for hop in range(len(floors)):
        for band in range(n_bands):
            lasting[band], inverse[band] = 0, np.float32(1) / floors[hop, band]
        for frame in range(hop * HOP_FRAMES, (hop + 1) * HOP_FRAMES):
            for first in range(0, n_bands, n_bands // 4):
                total = np.float32(0)
                for band in range(first, first + n_bands // 4):
                    amplitude = np.sqrt(bands[frame, band] * inverse[band])
                    total += amplitude
                    lasting[band] += amplitude
                sounding[hop] |= (total * 4 / n_bands) ** 2 > burst
        for band in range(n_bands):
            sounding[hop] |= (lasting[band] / HOP_FRAMES) ** 2 > tone
    return sounding


class OnsetDetector:
    """Whether a block is louder, in some octave, than the median of the recent ones. It needs no spectrum."""

    def __init__(self) -> None:
        self._recent, self._count = np.zeros((_N_RECENT, _OCTAVES), np.float32), 0

    def push(self, samples: np.ndarray) -> bool:
        """Blocks should be of about one size, such as a tick."""
        self._count += 1
        return _stands_out(samples, self._recent, self._count % _N_RECENT)


@kernel(fastmath=True)
def _stands_out(samples: np.ndarray, recent: np.ndarray, row: int) -> bool:
    """Overwrites that row of `recent` with each octave's highest energy in 80 ms, from a Haar transform."""
    peaks, smooth = recent[row], np.empty((2, _SPAN // 2), np.float32)
    peaks[:] = 0
    for first in range(len(samples) % _SPAN, len(samples), _SPAN):
        finer = samples[first : first + _SPAN]
        for octave in range(_OCTAVES):
            coarser, energy = smooth[octave % 2, : len(finer) // 2], np.float32(0)
            for i in range(len(coarser)):
                coarser[i] = finer[2 * i] + finer[2 * i + 1]
                energy += (finer[2 * i] - finer[2 * i + 1]) ** 2
            peaks[octave], finer = max(peaks[octave], energy), coarser
    for octave in range(_OCTAVES):
        n_passed = 0
        for age in range(len(recent)):
            n_passed += peaks[octave] > _MARGIN * recent[age, octave]
        if 2 * n_passed >= len(recent):
            return True
    return False

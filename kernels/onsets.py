"""A cheap look at whether anything is sounding, so that the encoders can rest in a quiet room."""

import numpy as np

from .jit import kernel
from .timing import HOP_FRAMES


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

"""What a calibrator is told of the moment: how far the sound stands out in a class's bands, and what else sounds."""

import numpy as np

from ....kernels.jit import kernel
from ....kernels.products import dot
from ....kernels.timing import TICK_HOPS
from ..encoding.front_end import LOOK_BACK, Features

N_CONTEXT = 10
_TINY = np.float32(1e-12)
_TREBLE, _PRESENCE, _WIDTH = 54, 38, 8  # bands that a camera drops, and the last that it keeps
_LEAST_RATIO, _LARGEST_RATIO = np.float32(0.1), np.float32(3e4)


def context(features: Features, bands: np.ndarray) -> np.ndarray:
    """(n_classes, N_BANDS) weights -> (n_ticks, n_classes, N_CONTEXT).

    First the log ratios to the long floor, in the class's bands, of: this tick, the two before, the typical level and
    the short floor. Then of this tick and the typical level in all bands, and the floor's lack of treble. Last, the
    cosine between the class's spectrum and what has been added to the room's, and how tonal the tick is.
    """
    floors = features.short_floors, features.long_floors
    return _context(features.levels, *floors, features.typical, features.pitches, bands)


@kernel(fastmath=True, error_model="numpy")
def _context(
    levels: np.ndarray,
    short_floors: np.ndarray,
    long_floors: np.ndarray,
    typical: np.ndarray,
    pitches: np.ndarray,
    bands: np.ndarray,
) -> np.ndarray:
    n_bands = bands.shape[1]
    out = np.empty((len(typical), len(bands), N_CONTEXT), np.float32)
    spectra = np.empty((7, n_bands), np.float32)
    for tick in range(len(typical)):
        last = (tick + 1) * TICK_HOPS - 1
        floor = long_floors[last]
        for i in range(n_bands):
            for age in range(3):
                hop = LOOK_BACK + last - age * TICK_HOPS
                spectra[age, i] = max(levels[hop - 1, i], levels[hop, i])
            spectra[3, i], spectra[4, i] = typical[tick, i], short_floors[last, i]
            spectra[5, i], spectra[6, i] = (
                max(spectra[0, i] - floor[i], np.float32(0)),
                np.sqrt(typical[tick, i] / floor[i]),
            )
        loudness, unrest = _log(_total(spectra[0]) / _total(floor)), _log(_total(spectra[6]) / np.float32(n_bands))
        dullness = _log(_total(floor[_PRESENCE : _PRESENCE + _WIDTH]) / _total(floor[_TREBLE : _TREBLE + _WIDTH]))
        added, tonality = _total(spectra[5]) + _TINY, np.sqrt(_total(pitches[tick]))
        for i in range(n_bands):
            spectra[5, i] = np.sqrt(spectra[5, i] / added)
        for k in range(len(bands)):
            row, own = out[tick, k], bands[k]
            room = dot(floor, own) + _TINY
            for j in range(5):
                row[j] = _log((dot(spectra[j], own) + _TINY) / room)
            row[5], row[6], row[7] = loudness, unrest, dullness
            row[8], row[9] = dot(spectra[5], own) / np.sqrt(dot(own, own)), tonality
    return out


@kernel(fastmath=True)
def _total(values: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return total


@kernel
def _log(ratio: np.float32) -> np.float32:
    return np.log(min(max(ratio, _LEAST_RATIO), _LARGEST_RATIO))

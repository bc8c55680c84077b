"""What every encoder and detector starts from, made the same way for listening, enrolment and training."""

from dataclasses import dataclass

import numpy as np

from ...kernels import salience
from ...kernels.contrast import NoiseFloor, contrast, hop_means
from ...kernels.mel import MelBands
from ...kernels.spectrum import BINS
from ...kernels.timing import RATE

N_BANDS = 64
AWAKE_HOPS = 4  # how long after a sound the encoders keep running
_MEL = MelBands(N_BANDS, low_hz=50)  # a DC offset leaks no higher than 25 Hz
_WIDTHS = 1 / _MEL.weights.max(1)

# Power in each bin of a room at about -55 dBFS whose noise falls by 4 dB an octave.
QUIET_ROOM = (3e-4 * (np.linspace(0, RATE / 2, BINS).clip(100) / 1000) ** -1.33).astype(np.float32)


def band_power(power: np.ndarray) -> np.ndarray:
    """(n_frames, BINS) -> (n_frames, N_BANDS). Bands are summed, not averaged, so a tone is as strong in any."""
    return _MEL(power) * _WIDTHS


def band_floor() -> NoiseFloor:
    return NoiseFloor(band_power(QUIET_ROOM[None])[0])


class Tail:
    """Puts the last `length` rows of earlier pushes before each new one."""

    def __init__(self, length: int, row_shape: tuple[int, ...] = ()) -> None:
        self._kept = np.zeros((length, *row_shape), np.float32)

    def push(self, rows: np.ndarray) -> np.ndarray:
        joined = np.concatenate([self._kept, rows])
        self._kept = joined[len(rows) :].copy()
        return joined


@dataclass(frozen=True, slots=True)
class Heard:
    """Some whole hops of audio."""

    samples: np.ndarray
    power: np.ndarray  # (n_frames, BINS)
    pictures: np.ndarray  # (2, n_frames, N_BANDS)
    levels: np.ndarray  # (n_hops, N_BANDS) power
    floors: np.ndarray  # (n_hops, N_BANDS)
    awake: np.ndarray  # the hops that are worth embedding
    pitches: np.ndarray  # (len(awake), PITCH_BINS): mel bands blur the pitch that tells two beeps apart
    bustle: np.ndarray  # (len(awake), 1)


class Hearing:
    def __init__(self) -> None:
        self._band_floor, self._bin_floor = band_floor(), NoiseFloor(QUIET_ROOM)
        self._peak, self._hops, self._awake_for = 0.0, 0, 0
        self._recent_peaks = np.zeros((salience.PITCH_HOPS, salience.PITCH_BINS), np.float32)
        self._recent_bustle = np.zeros((2, salience.BUSTLE_HOPS), np.float32)

    def push(self, samples: np.ndarray, power: np.ndarray) -> Heard:
        bands = band_power(power)
        levels, fine_levels = hop_means(bands), hop_means(power)
        floors = self._band_floor.push(levels)
        pictures, self._peak = contrast(bands, floors, self._peak)
        heights = pictures[0]
        sounding = salience.sounding_hops(heights)
        awake, self._awake_for = salience.awake_hops(sounding, self._hops, self._awake_for, AWAKE_HOPS)
        self._hops += len(levels)
        peaks = salience.pitch_peaks(fine_levels, self._bin_floor.push(fine_levels))
        pitches = salience.pitch_profiles(peaks, awake, self._recent_peaks)
        bustle = salience.bustle(heights, samples, awake, self._recent_bustle)
        return Heard(samples, power, pictures, levels, floors, awake.nonzero()[0], pitches, bustle)

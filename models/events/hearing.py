"""What every encoder and detector starts from, made the same way for listening, enrolment and training."""

from dataclasses import dataclass

import numpy as np

from ...kernels.contrast import NoiseFloor, contrast, hop_means
from ...kernels.mel import MelBands
from ...kernels.salience import PITCH_BINS, pitch_peaks, pitch_profiles, sounding_hops
from ...kernels.spectrum import BINS
from ...kernels.timing import RATE

N_BANDS = 64
AWAKE_HOPS = 3  # how long after a sound the encoders keep running
PITCH_HOPS = 4
_ANY_OF_AWAKE_HOPS = np.ones(AWAKE_HOPS, np.bool_)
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

    def __init__(self, length: int, row_shape: tuple[int, ...] = (), dtype: type = np.float32) -> None:
        self._kept = np.zeros((length, *row_shape), dtype)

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
    sounding: np.ndarray  # (n_hops,): something stands out from the room
    awake: np.ndarray  # the hops that are worth embedding
    pitches: np.ndarray  # (len(awake), PITCH_BINS): mel bands blur the pitch that tells two beeps apart


class Hearing:
    def __init__(self) -> None:
        self._band_floor, self._bin_floor = band_floor(), NoiseFloor(QUIET_ROOM)
        self._peak = 0.0
        self._sounding = Tail(AWAKE_HOPS - 1, dtype=np.bool_)
        self._pitch_peaks = Tail(PITCH_HOPS - 1, (PITCH_BINS,))

    def push(self, samples: np.ndarray, power: np.ndarray) -> Heard:
        bands = band_power(power)
        levels, fine_levels = hop_means(bands), hop_means(power)
        floors = self._band_floor.push(levels)
        pictures, self._peak = contrast(bands, floors, self._peak)
        sounding = sounding_hops(pictures[0])
        awake = np.correlate(self._sounding.push(sounding), _ANY_OF_AWAKE_HOPS).nonzero()[0]
        peaks = self._pitch_peaks.push(pitch_peaks(fine_levels, self._bin_floor.push(fine_levels)))
        pitches = pitch_profiles(peaks, awake + (PITCH_HOPS - 1), PITCH_HOPS)
        return Heard(samples, power, pictures, levels, floors, sounding, awake, pitches)

"""What every encoder and head starts from, made the same way for listening, enrolment and training.

No decision rests on more than two seconds of noise floor, so a start, a gap or a new noise spoils little.
"""

from dataclasses import dataclass

import numpy as np

from ....kernels.bands import N_BANDS, band_power
from ....kernels.noise_floor import NoiseFloor, hop_levels
from ....kernels.onsets import sounding_hops
from ....kernels.pitch import PITCH_BINS, pitch_peaks, pooled_peaks
from ....kernels.timing import TICK_HOPS

SHORT_FLOOR_HOPS = 8  # 2 s, for the encoder's input
LONG_FLOOR_HOPS = 42  # 10 s, for the gate and for how far a sound stands above the room
LOOK_BACK = 4  # earlier hops whose levels come with each push
_BURST, _TONE = 4.5, 6.5  # times the floor, which steady noise does not reach


class Tail:
    """Puts the last `length` rows of earlier pushes before each new one."""

    def __init__(self, length: int, row_shape: tuple[int, ...] = (), fill: float = 0) -> None:
        self._kept = np.full((length, *row_shape), fill, np.float32)

    def push(self, rows: np.ndarray) -> np.ndarray:
        joined = np.concatenate([self._kept, rows])
        self._kept = joined[len(rows) :].copy()
        return joined


@dataclass(frozen=True, slots=True)
class Features:
    """Some whole ticks of audio."""

    samples: np.ndarray
    power: np.ndarray  # (n_frames, BINS)
    bands: np.ndarray  # (n_frames, N_BANDS)
    short_floors: np.ndarray  # (n_hops, N_BANDS)
    long_floors: np.ndarray  # (n_hops, N_BANDS)
    levels: np.ndarray  # (LOOK_BACK + n_hops, N_BANDS): mean power
    pitches: np.ndarray  # (n_ticks, PITCH_BINS)
    awake: np.ndarray  # (n_ticks,): whether something has just stood out


class FrontEnd:
    def __init__(self) -> None:
        self._short, self._long = NoiseFloor(SHORT_FLOOR_HOPS, N_BANDS), NoiseFloor(LONG_FLOOR_HOPS, N_BANDS)
        self._levels = Tail(LOOK_BACK, (N_BANDS,))
        self._peaks, self._sounding = np.zeros(PITCH_BINS, np.float32), [False] * TICK_HOPS
        self._unsettled = SHORT_FLOOR_HOPS  # a sound that is on from the first is its own floor, and never stands out

    def push(self, samples: np.ndarray, power: np.ndarray) -> Features:
        bands = band_power(power)
        levels, whole = hop_levels(bands)
        long_floors = self._long.push(levels, whole)
        sounding = sounding_hops(bands, long_floors, _BURST, _TONE)
        if self._unsettled:
            heard = np.flatnonzero(whole)[: self._unsettled]
            sounding[heard], self._unsettled = True, self._unsettled - len(heard)
        hops = self._sounding + sounding.tolist()  # a sound keeps the gate open for the next tick too
        self._sounding = hops[-TICK_HOPS:]
        return Features(
            samples=samples,
            power=power,
            bands=bands,
            short_floors=self._short.push(levels, whole),
            long_floors=long_floors,
            levels=self._levels.push(levels),
            pitches=pooled_peaks(pitch_peaks(hop_levels(power)[0]), self._peaks),
            awake=np.array([any(hops[k : k + 2 * TICK_HOPS]) for k in range(0, len(sounding), TICK_HOPS)], np.bool_),
        )

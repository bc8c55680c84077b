"""What a house does to a sound before the microphone has it. All training plays its sounds through this."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..audio.decoding import read_recording
from ..audio.level import at_level, frame_power
from ..kernels.filtering import convolve, from_db, istft, stft
from ..kernels.timing import FRAME, RATE
from ..models.events.learning.rooms import at_speed, reverberate
from .sources import index_rows

_MEASURED_SHARE = 0.5
_SIZE = 512
_HZ = np.linspace(0, RATE / 2, _SIZE // 2 + 1).clip(20)


def measured_rooms(data: Path) -> list[np.ndarray]:
    """Real homes' impulse responses, from their first arrival to where they have fallen by 40 dB."""
    responses = []
    for row in index_rows(data / "rooms"):
        response = read_recording(data / "rooms" / row["file"])
        response = response[max(0, int((np.abs(response) > np.abs(response).max() / 5).argmax()) - 16) :]
        remaining = np.cumsum(np.square(response[::-1]))[::-1]
        responses.append(response[remaining > remaining[0] * 1e-4] / np.sqrt(remaining[0]))
    return responses


class Acoustics:
    def __init__(self, rooms: Sequence[np.ndarray], rng: np.random.Generator) -> None:
        self._rooms, self.rng = rooms, rng

    def in_a_room(self, samples: np.ndarray) -> np.ndarray:
        """A measured room, made a little larger or smaller, or a made-up one. The tail is included."""
        if self.rng.random() < _MEASURED_SHARE:
            response = self._rooms[int(self.rng.integers(len(self._rooms)))]
            return convolve(samples, at_speed(response, self.rng.uniform(0.85, 1.25)))
        return reverberate(samples, self.rng)

    def from_a_loudspeaker(self, samples: np.ndarray) -> np.ndarray:
        """Compressed as a broadcast is, and played by a small loudspeaker with little bass and one resonance."""
        rng, power = self.rng, frame_power(samples)
        recent = np.convolve(power, np.exp(-np.arange(40) / rng.uniform(2, 10)))[: len(power)]
        gains = (recent / (recent.max() + 1e-20) + 0.003) ** -rng.uniform(0.1, 0.4)
        compressed = samples * np.interp(np.arange(len(samples)) / FRAME, np.arange(len(gains)), gains)
        low, high, resonance = np.exp(rng.uniform(np.log([120, 3500, 700]), np.log([600, 9000, 3500])))
        gains_db = -10 * np.log10((1 + (low / _HZ) ** 4) * (1 + (_HZ / high) ** 6))
        return _filtered(compressed, gains_db + rng.uniform(0, 9) * np.exp(-np.square(np.log2(_HZ / resonance) * 2.5)))

    def raised(self, speech: np.ndarray) -> np.ndarray:
        """A child's voice or a raised one: higher, and with more of its power in the upper harmonics."""
        tilt_db = self.rng.uniform(1, 5) * np.log2(_HZ.clip(200, 2500) / 1000)
        return _filtered(at_speed(speech, self.rng.uniform(1.1, 1.7)), tilt_db)

    def talk(self, speech: np.ndarray, music: Sequence[np.ndarray]) -> np.ndarray:
        """Speech that was read into a near microphone, as a house has it, but not yet in a room."""
        rng = self.rng
        speech = at_level(self.raised(speech) if rng.random() < 0.35 else speech, 0)
        if rng.random() < 0.4:
            return speech
        if len(music) and rng.random() < 0.45:
            tune = music[int(rng.integers(len(music)))]
            speech = speech + np.resize(at_level(tune, rng.uniform(-16, -2)), len(speech))
        return self.from_a_loudspeaker(speech)


def _filtered(samples: np.ndarray, gains_db: np.ndarray) -> np.ndarray:
    return istft(stft(samples.astype(np.float32), _SIZE) * from_db(gains_db), len(samples))

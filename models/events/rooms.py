"""Made-up rooms, in which a sound is replayed so that what is learnt does not depend on the real one."""

import numpy as np
import soxr

from ...kernels.filtering import convolve, from_db, istft, stft
from ...kernels.timing import FRAME, RATE

_SIZE = 512
_OCTAVES = np.log2(np.linspace(0, RATE / 2, _SIZE // 2 + 1).clip(40) / 1000).astype(np.float32)


def colour_db(rng: np.random.Generator, spread_db: float) -> np.ndarray:
    """A smooth random frequency response, (_SIZE // 2 + 1,)."""
    return np.interp(_OCTAVES, np.linspace(-5, 3, 9), rng.normal(0, spread_db, 9))


def reverberate(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sound as a microphone with its own colour hears it across a room, tail included."""
    decay_s = rng.uniform(0.1, 0.7)
    n = int(0.7 * decay_s * RATE)
    tail = stft(rng.standard_normal(n, np.float32), _SIZE)
    seconds = np.arange(len(tail))[:, None] * (_SIZE / 2 / RATE)
    treble_damping = 2 ** (rng.uniform(0, 0.25) * _OCTAVES)
    response = istft(tail * from_db(-60 * seconds / decay_s * treble_damping), n)
    response *= from_db(rng.uniform(-14, 4)) / np.linalg.norm(response)
    response[0] = 1
    response = np.pad(response, (32, 0))  # room for the colour filter to ring before the direct sound
    response = istft(stft(response, _SIZE) * from_db(colour_db(rng, 2)), n)
    return convolve(samples, response)


def room_tone(n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Coloured noise that drifts a little, of unit power."""
    n_frames = n_samples // (_SIZE // 2) + 2
    spectra = rng.standard_normal((n_frames, 2 * len(_OCTAVES)), np.float32).view(np.complex64)
    spectra *= from_db(colour_db(rng, 3) - rng.uniform(2, 7) * _OCTAVES.clip(rng.uniform(-4, -1)))
    knots = np.arange(0, n_frames + 30, 30)
    spectra *= from_db(np.interp(np.arange(n_frames), knots, rng.normal(0, rng.uniform(0, 1.2), len(knots))))[:, None]
    noise = istft(spectra, n_samples)
    return noise / noise.std()


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return soxr.resample(samples, RATE * speed, RATE, "LQ")


def at_unit_level(samples: np.ndarray) -> np.ndarray:
    """Scaled so that the frames within 20 dB of the loudest have unit power: pauses do not count."""
    power = np.square(np.pad(samples, (0, -len(samples) % FRAME))).reshape(-1, FRAME).mean(1)
    return samples / np.sqrt(power[power >= power.max() / 100].mean() + np.float32(1e-20))

"""Made-up rooms, in which a sound is played so that what is learnt does not depend on the real one."""

import numpy as np
import soxr

from ....kernels.filtering import convolve, from_db, istft, stft
from ....kernels.timing import RATE

_SIZE = 512
_OCTAVES = np.log2(np.linspace(0, RATE / 2, _SIZE // 2 + 1).clip(40) / 1000).astype(np.float32)


def colour_db(rng: np.random.Generator, spread_db: float) -> np.ndarray:
    """A smooth random frequency response, (_SIZE // 2 + 1,)."""
    return np.interp(_OCTAVES, np.linspace(-5, 3, 9), rng.normal(0, spread_db, 9))


def room_response(rng: np.random.Generator, colour_spread_db: float = 2, wettest_db: float = 4) -> np.ndarray:
    """The impulse response of a room and of a microphone with its own colour."""
    decay_s = rng.uniform(0.1, 0.7)
    n = int(0.7 * decay_s * RATE)
    tail = stft(rng.standard_normal(n, np.float32), _SIZE)
    seconds = np.arange(len(tail))[:, None] * (_SIZE / 2 / RATE)
    treble_damping = 2 ** (rng.uniform(0, 0.25) * _OCTAVES)
    response = istft(tail * from_db(-60 * seconds / decay_s * treble_damping), n)
    response *= from_db(wettest_db + rng.uniform(-18, 0)) / np.linalg.norm(response)
    response[0] = 1
    response = np.pad(response, (32, 0))  # room for the colour filter to ring before the direct sound
    return istft(stft(response, _SIZE) * from_db(colour_db(rng, colour_spread_db)), n)


def reverberate(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sound as it is heard across a room, tail included."""
    return convolve(samples, room_response(rng))


def room_tone(n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Coloured noise that drifts a little, of unit power."""
    n_frames = n_samples // (_SIZE // 2) + 2
    spectra = rng.standard_normal((n_frames, 2 * len(_OCTAVES)), np.float32).view(np.complex64)
    spectra *= from_db(colour_db(rng, 3) - rng.uniform(2, 7) * _OCTAVES.clip(rng.uniform(-4, -1)))
    knots = np.arange(0, n_frames + 30, 30)
    spectra *= from_db(np.interp(np.arange(n_frames), knots, rng.normal(0, rng.uniform(0, 1.2), len(knots))))[:, None]
    noise = istft(spectra, n_samples)
    return noise / noise.std()


def buzz(n_samples: int, hz: float, rng: np.random.Generator) -> np.ndarray:
    """A tone with many harmonics, as a motor or a voice has, of unit power."""
    harmonics = np.arange(1, 25)[:, None]
    phases = 2 * np.pi * (harmonics * hz * np.arange(n_samples) / RATE + rng.random(harmonics.shape))
    wave = (np.sin(phases) * from_db(rng.normal(0, 4, harmonics.shape)) / harmonics ** rng.uniform(1, 1.5)).sum(0)
    return (wave / wave.std()).astype(np.float32)


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return soxr.resample(samples, RATE * speed, RATE, "LQ")


def through_camera(samples: np.ndarray) -> np.ndarray:
    """At 8 kHz, and rounded to the eight bits of mu-law, as G.711."""
    low = soxr.resample(samples, RATE, RATE // 2, "LQ")
    codes = np.rint(np.log1p(255 * np.abs(low)) * np.float32(127 / np.log(256)))
    low = np.copysign(np.expm1(codes * np.float32(np.log(256) / 127)) / 255, low)
    return np.resize(soxr.resample(low, RATE // 2, RATE, "MQ"), len(samples))

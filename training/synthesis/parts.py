"""Building blocks of the makers."""

from collections.abc import Iterable

import numpy as np

from ...kernels.filtering import convolve, from_db, istft, stft
from ...kernels.timing import RATE
from .sampler import Sampler

SIZE = 256
HZ = np.linspace(0, RATE / 2, SIZE // 2 + 1)
OCTAVES = np.log2(HZ.clip(50) / 1000)


def seconds(duration_s: float) -> np.ndarray:
    return np.arange(max(32, int(duration_s * RATE)), dtype=np.float32) / RATE


def curve(points: np.ndarray, n: int) -> np.ndarray:
    """n values along straight lines through evenly spaced points."""
    return np.interp(np.linspace(0, len(points) - 1, n), np.arange(len(points)), points)


def wander(draw: Sampler, n: int, rate_hz: float) -> np.ndarray:
    return curve(draw.noise(int(n / RATE * rate_hz) + 2), n)


def envelope(n: int, attack_s: float, release_s: float, fall_db: float = 0) -> np.ndarray:
    t = np.arange(n, dtype=np.float32) / RATE
    return np.minimum(t / attack_s, (t[-1] - t) / release_s).clip(0, 1) * from_db(-fall_db * t / t[-1])


def oscillator(pitch_hz: np.ndarray, harmonics: np.ndarray) -> np.ndarray:
    """A tone of unit power that follows `pitch_hz` sample by sample, with these harmonic amplitudes."""
    kept = harmonics[: max(1, int(RATE / 2 / pitch_hz.max()))]
    period = np.fft.irfft(np.append(0, -1j * kept), 4096).astype(np.float32)
    return (period / period.std())[(np.cumsum(pitch_hz) * (4096 / RATE)).astype(np.int64) & 4095]


def timbre(draw: Sampler, steepest: float, jitter: float = 0.03) -> np.ndarray:
    order = np.arange(1, 81)
    amplitudes = order ** -draw.between(0, steepest, jitter) * from_db(draw.several(80, -8, 8, jitter))
    return amplitudes * np.where(order % 2, 1, draw.pick([1, 1, 0.3, 0.02]))


def hump_db(draw: Sampler, low_hz: float, high_hz: float) -> np.ndarray:
    """An uneven band-pass response whose centre lies in this range, (len(HZ),)."""
    away = OCTAVES - np.log2(draw.scale(low_hz, high_hz) / 1000)
    slope = np.where(away > 0, draw.between(2, 14), -draw.between(2, 14))
    return -slope * away + curve(draw.several(14, -5, 5, 0.2), len(HZ))


def shaped(samples: np.ndarray, start_db: np.ndarray, end_db: np.ndarray) -> np.ndarray:
    """Filtered by a response that moves from one to the other, and scaled to unit power."""
    spectra = stft(samples, SIZE)
    progress = np.linspace(0, 1, len(spectra), dtype=np.float32)[:, None]
    filtered = istft(spectra * from_db(start_db + progress * (end_db - start_db)), len(samples))
    return filtered / (filtered.std() + np.float32(1e-12))


def modes(hz: np.ndarray, gains_db: np.ndarray, decays_s: np.ndarray) -> np.ndarray:
    """Damped sines of unit peak; `decays_s` is the time to fall by 60 dB."""
    t = seconds(min(2.5, 0.8 * decays_s.max()))
    gains = from_db(gains_db) * (hz < RATE / 2)
    ringing = np.sin(np.float32(2 * np.pi) * hz.astype(np.float32)[:, None] * t)
    sound = gains @ (ringing * np.exp(-6.9 / decays_s.astype(np.float32)[:, None] * t))
    return sound / (np.abs(sound).max() + np.float32(1e-12))


def burst(draw: Sampler, low_hz: float, high_hz: float, decay_s: float) -> np.ndarray:
    """A bang of noise, of unit peak, whose treble dies first."""
    response = hump_db(draw, low_hz, high_hz)
    noise = shaped(draw.noise(len(seconds(decay_s))), response, response - draw.between(0, 9) * OCTAVES)
    sound = noise * envelope(len(noise), draw.scale(0.0003, 0.01), 0.001, 55)
    return sound / np.abs(sound).max()


def arrange(placed: Iterable[tuple[float, np.ndarray]]) -> np.ndarray:
    """Mix (start in seconds, samples) pairs."""
    pieces = [(int(start_s * RATE), samples) for start_s, samples in placed]
    mix = np.zeros(max(start + len(samples) for start, samples in pieces), np.float32)
    for start, samples in pieces:
        mix[start : start + len(samples)] += samples
    return mix


def strike(sound: np.ndarray, times_s: np.ndarray, gains_db: np.ndarray) -> np.ndarray:
    """The sound repeated at these times, however many they are."""
    hits = np.bincount((times_s * RATE).astype(int), from_db(gains_db))
    return convolve(hits, sound)


def rhythm(draw: Sampler, period_s: float, most: int) -> np.ndarray:
    """Start times, from 0. Takes differ in count and timing."""
    count = max(1, round(draw.scale(1, most, 0.2)))
    steps = period_s * np.exp(draw.take.normal(0, draw.scale(0.02, 0.4), count))
    times = np.cumsum(steps) - steps[0]
    return times[times < 2.6]

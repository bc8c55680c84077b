"""People and animals: a pitched or breathy source through moving resonances."""

from dataclasses import dataclass

import numpy as np

from ...kernels.filtering import from_db
from ...kernels.timing import RATE
from .parts import HZ, OCTAVES, arrange, curve, envelope, oscillator, rhythm, seconds, shaped, wander
from .sampler import Sampler


@dataclass(frozen=True)
class _Voice:
    """A source-filter model."""

    pitch_hz: float
    contour: np.ndarray  # semitones along a syllable
    formants_hz: np.ndarray  # (2, n_formants): at its start and its end
    sharpness: float
    tilt_db: float  # an octave
    roughness: float
    breath: np.ndarray  # noise against voice, along a syllable
    vibrato: float
    attack: float  # as parts of the syllable
    release: float
    fall_db: float

    def utter(self, draw: Sampler, length_s: float) -> np.ndarray:
        t = seconds(length_s)
        n, rng = len(t), draw.take
        steps = curve(self.contour + rng.normal(0, 0.6, len(self.contour)), n) + rng.normal(0, 0.8)
        steps += self.roughness * wander(draw, n, 250) + 0.15 * wander(draw, n, 15)
        pitch = self.pitch_hz * 2 ** ((steps + self.vibrato * np.sin(2 * np.pi * 8 * t)) / 12)
        source = oscillator(pitch, np.ones(80)) * (1 + 0.4 * self.roughness * wander(draw, n, 120))
        breath = curve(self.breath, n)
        start, end = (self._response_db(hz * np.exp(rng.normal(0, 0.05, len(hz)))) for hz in self.formants_hz)
        sound = shaped((source + breath * draw.noise(n)) / np.sqrt(1 + breath**2), start, end)
        outline = envelope(n, self.attack * length_s, self.release * length_s, self.fall_db)
        return sound * outline * from_db(1.5 * wander(draw, n, 10) + rng.normal(0, 2))

    def _response_db(self, formants_hz: np.ndarray) -> np.ndarray:
        widths = (60 + formants_hz[:, None] / 12) / self.sharpness
        peaks = (1 / (1 + ((HZ - formants_hz[:, None]) / widths) ** 2)).sum(0)
        return 12 * np.log10(peaks + 1e-3) - self.tilt_db * OCTAVES.clip(0)


def draw_voice(draw: Sampler, pitch_hz: float, breath: tuple[float, float], attack: float, fall_db: float) -> _Voice:
    spacing_hz = draw.scale(650, 2200)
    formants_hz = spacing_hz * (np.arange(5) + draw.several(5, 0.3, 0.9))
    contour = draw.several(5, -1, 1, 0.15) * draw.scale(0.5, 4) + draw.between(0, 6) * np.array([-1, 0, 0.2, 0, -1])
    return _Voice(
        pitch_hz=pitch_hz,
        contour=contour,
        formants_hz=np.stack([formants_hz, formants_hz * draw.several(5, 0.8, 1.15)]),
        sharpness=draw.scale(0.5, 2),
        tilt_db=draw.between(0, 13),
        roughness=draw.scale(0.03, 2),
        breath=draw.scale(*breath) * np.exp(draw.several(4, -1.2, 1.2, 0.15)),
        vibrato=draw.between(0, 1.2) * draw.chance(0.25),
        attack=attack,
        release=draw.between(0.1, 0.6),
        fall_db=fall_db,
    )


def syllables(draw: Sampler, voice: _Voice, length_s: float, most: int) -> np.ndarray:
    times = rhythm(draw, length_s * 1.1 + draw.scale(0.04, 0.6), most)
    fading_db = draw.between(0, 4) * draw.chance(0.4)
    return arrange(
        (start_s, voice.utter(draw, length_s * draw.take.uniform(0.7, 1.3)) * from_db(-fading_db * k))
        for k, start_s in enumerate(times)
    )


def call(draw: Sampler) -> np.ndarray:
    """Short syllables: barks, laughs, quacks and shouts."""
    voice = draw_voice(draw, draw.scale(90, 1000), (0.05, 1.5), draw.scale(0.04, 0.4), draw.between(0, 18))
    return syllables(draw, voice, draw.scale(0.07, 0.4), 9)


def wail(draw: Sampler) -> np.ndarray:
    """Long syllables: cries, mews, howls and moans."""
    voice = draw_voice(draw, draw.scale(90, 1000), (0.01, 0.6), draw.scale(0.03, 0.4), draw.between(0, 8))
    return syllables(draw, voice, draw.scale(0.35, 1.8, 0.12), 4)


def huff(draw: Sampler) -> np.ndarray:
    """Mostly breath: sneezes, snores, pants and hisses, some with a voiced end."""
    sudden, pitch_hz = draw.chance(0.6), draw.scale(60, 450)
    attack, fall_db = (draw.scale(0.01, 0.1), draw.between(10, 35)) if sudden else (draw.between(0.2, 0.6), 0)
    length_s = draw.scale(0.12, 0.5) if sudden else draw.scale(0.25, 1.3)
    air = draw_voice(draw, pitch_hz, (0.8, 10), attack, fall_db)
    voiced, gain = draw_voice(draw, pitch_hz, (0.1, 1), 0.2, 10), draw.scale(0.03, 0.8, 0.15)
    pieces = []
    for start_s in rhythm(draw, length_s + draw.scale(0.05, 0.5), 5):
        puff = air.utter(draw, length_s * draw.take.uniform(0.7, 1.3))
        pieces += [(start_s, puff), (start_s + 0.6 * len(puff) / RATE, voiced.utter(draw, length_s / 3) * gain)]
    return arrange(pieces)

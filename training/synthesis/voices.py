"""People and animals: a pitched or breathy source through moving resonances."""

from dataclasses import dataclass

import numpy as np

from ...kernels.filtering import from_db
from ...kernels.timing import RATE
from .dice import Dice
from .parts import HZ, OCTAVES, arrange, curve, envelope, oscillator, rhythm, seconds, shaped, wander


@dataclass(frozen=True)
class _Throat:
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

    def utter(self, dice: Dice, length_s: float) -> np.ndarray:
        t = seconds(length_s)
        n, rng = len(t), dice.take
        steps = curve(self.contour + rng.normal(0, 0.6, len(self.contour)), n) + rng.normal(0, 0.8)
        steps += self.roughness * wander(dice, n, 250) + 0.15 * wander(dice, n, 15)
        pitch = self.pitch_hz * 2 ** ((steps + self.vibrato * np.sin(2 * np.pi * 8 * t)) / 12)
        voice = oscillator(pitch, np.ones(80)) * (1 + 0.4 * self.roughness * wander(dice, n, 120))
        breath = curve(self.breath, n)
        start, end = (self._response_db(hz * np.exp(rng.normal(0, 0.05, len(hz)))) for hz in self.formants_hz)
        sound = shaped((voice + breath * dice.noise(n)) / np.sqrt(1 + breath**2), start, end)
        outline = envelope(n, self.attack * length_s, self.release * length_s, self.fall_db)
        return sound * outline * from_db(1.5 * wander(dice, n, 10) + rng.normal(0, 2))

    def _response_db(self, formants_hz: np.ndarray) -> np.ndarray:
        widths = (60 + formants_hz[:, None] / 12) / self.sharpness
        peaks = (1 / (1 + ((HZ - formants_hz[:, None]) / widths) ** 2)).sum(0)
        return 12 * np.log10(peaks + 1e-3) - self.tilt_db * OCTAVES.clip(0)


def _throat(dice: Dice, pitch_hz: float, breath: tuple[float, float], attack: float, fall_db: float) -> _Throat:
    spacing_hz = dice.scale(650, 2200)
    formants_hz = spacing_hz * (np.arange(5) + dice.several(5, 0.3, 0.9))
    contour = dice.several(5, -1, 1, 0.15) * dice.scale(0.5, 4) + dice.between(0, 6) * np.array([-1, 0, 0.2, 0, -1])
    return _Throat(
        pitch_hz=pitch_hz,
        contour=contour,
        formants_hz=np.stack([formants_hz, formants_hz * dice.several(5, 0.8, 1.15)]),
        sharpness=dice.scale(0.5, 2),
        tilt_db=dice.between(0, 13),
        roughness=dice.scale(0.03, 2),
        breath=dice.scale(*breath) * np.exp(dice.several(4, -1.2, 1.2, 0.15)),
        vibrato=dice.between(0, 1.2) * dice.chance(0.25),
        attack=attack,
        release=dice.between(0.1, 0.6),
        fall_db=fall_db,
    )


def _syllables(dice: Dice, throat: _Throat, length_s: float, most: int) -> np.ndarray:
    times = rhythm(dice, length_s * 1.1 + dice.scale(0.04, 0.6), most)
    fading_db = dice.between(0, 4) * dice.chance(0.4)
    return arrange(
        (start_s, throat.utter(dice, length_s * dice.take.uniform(0.7, 1.3)) * from_db(-fading_db * k))
        for k, start_s in enumerate(times)
    )


def call(dice: Dice) -> np.ndarray:
    """Short syllables: barks, laughs, quacks and shouts."""
    throat = _throat(dice, dice.scale(90, 1000), (0.05, 1.5), dice.scale(0.04, 0.4), dice.between(0, 18))
    return _syllables(dice, throat, dice.scale(0.07, 0.4), 9)


def wail(dice: Dice) -> np.ndarray:
    """Long syllables: cries, mews, howls and moans."""
    throat = _throat(dice, dice.scale(90, 1000), (0.01, 0.6), dice.scale(0.03, 0.4), dice.between(0, 8))
    return _syllables(dice, throat, dice.scale(0.35, 1.8, 0.12), 4)


def huff(dice: Dice) -> np.ndarray:
    """Mostly breath: sneezes, snores, pants and hisses, some with a voiced end."""
    sudden, pitch_hz = dice.chance(0.6), dice.scale(60, 450)
    attack, fall_db = (dice.scale(0.01, 0.1), dice.between(10, 35)) if sudden else (dice.between(0.2, 0.6), 0)
    length_s = dice.scale(0.12, 0.5) if sudden else dice.scale(0.25, 1.3)
    air = _throat(dice, pitch_hz, (0.8, 10), attack, fall_db)
    voiced, gain = _throat(dice, pitch_hz, (0.1, 1), 0.2, 10), dice.scale(0.03, 0.8, 0.15)
    pieces = []
    for start_s in rhythm(dice, length_s + dice.scale(0.05, 0.5), 5):
        puff = air.utter(dice, length_s * dice.take.uniform(0.7, 1.3))
        pieces += [(start_s, puff), (start_s + 0.6 * len(puff) / RATE, voiced.utter(dice, length_s / 3) * gain)]
    return arrange(pieces)

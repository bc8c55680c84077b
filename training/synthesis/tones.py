"""Electronic and blown sounds, which hold a pitch."""

import numpy as np

from ...kernels.filtering import from_db
from ...kernels.timing import RATE
from .dice import Dice
from .parts import arrange, burst, curve, envelope, hump_db, oscillator, rhythm, seconds, shaped, timbre, wander


def _semitones(steps: np.ndarray) -> np.ndarray:
    return 2 ** (steps / 12)


def beeper(dice: Dice) -> np.ndarray:
    """Appliances and alarms: a phrase of one or several notes, repeated."""
    count, tuneful = dice.pick([1, 1, 2, 2, 3, 4, 4, 6, 9]), dice.chance(0.45)
    pitches = dice.scale(350, 4500, 0.002) * _semitones(np.round(dice.several(count, -7, 7, 0)) * tuneful)
    beat_s, duty = dice.scale(0.07, 0.8, 0.01), dice.between(0.35, 1, 0.02)
    harmonics, fall_db = timbre(dice, 4), dice.pick([0, 0, 0, 12, 30])
    glide = dice.between(-6, 6, 0.01) * dice.chance(0.15)
    lengths = beat_s * np.array([dice.pick([1, 1, 2]) if tuneful else 1 for _ in pitches])
    notes = []
    for pitch, start_s, length_s in zip(pitches, np.cumsum(lengths) - lengths, lengths, strict=True):
        n = len(seconds(length_s * duty))
        note = oscillator(pitch * _semitones(np.linspace(0, glide, n)), harmonics)
        notes.append((start_s, note * envelope(n, 0.003, 0.005, fall_db)))
    phrase, period_s = arrange(notes), lengths.sum() + dice.scale(0.05, 1, 0.01)
    return arrange((k * period_s, phrase) for k in range(dice.pick([1, 2, 4, 8])) if k * period_s < 3)


def alarm(dice: Dice) -> np.ndarray:
    """Piezo sounders and test tones: one pitch, held."""
    n = len(seconds(dice.between(1, 4, 0.15)))
    pitch = dice.scale(400, 4500, 0.002) * (1 + dice.pick([0, 0, 0.002]) * wander(dice, n, 3))
    return oscillator(pitch, timbre(dice, 3) / np.arange(1, 81) ** dice.pick([0, 2])) * envelope(n, 0.004, 0.004)


def ringer(dice: Dice) -> np.ndarray:
    """Telephones, buzzers and sirens: a tone that warbles."""
    t = seconds(dice.scale(0.35, 2.5))
    wave = np.sin(2 * np.pi * dice.scale(1.5, 35, 0.03) * t)
    wave = np.sign(wave) if dice.chance(0.6) else wave
    pitch = dice.scale(300, 3000, 0.02) * _semitones(wave * dice.between(0.5, 4) * dice.chance(0.75))
    tremolo = 1 + dice.pick([0, 0, 0.5, 1]) * wave
    response = hump_db(dice, 800, 4000) / 2
    ring = shaped(oscillator(pitch, timbre(dice, 3, 0.1)) * tremolo, response, response) * envelope(len(t), 0.01, 0.02)
    return arrange((start_s, ring) for start_s in rhythm(dice, t[-1] + dice.scale(0.15, 1), 3))


def horn(dice: Dice) -> np.ndarray:
    n = len(seconds(dice.scale(0.12, 2.5, 0.15)))
    pitch = dice.scale(90, 700, 0.01) * (1 - dice.between(0, 0.1) * np.exp(-np.arange(n) / 500))
    pitch *= 1 + 0.002 * wander(dice, n, 20)
    chord = [1, dice.between(1.12, 1.5, 0.01)][: dice.pick([1, 2])]
    reeds = np.sum([oscillator(pitch * ratio, timbre(dice, 1)) for ratio in chord], axis=0)
    response = hump_db(dice, 400, 3500)
    blast = shaped(reeds + dice.scale(0.01, 0.4) * dice.noise(n), response, response) * envelope(n, 0.015, 0.03)
    return arrange((start_s, blast) for start_s in rhythm(dice, n / RATE + dice.scale(0.06, 0.5), 3))


def whistle(dice: Dice) -> np.ndarray:
    """Birds, kettles and squeaks: a nearly pure tone that glides."""
    length_s, pitch = dice.scale(0.04, 1.2), dice.scale(700, 5500, 0.03)
    contour = dice.several(dice.pick([2, 3, 4, 8]), -1, 1) * dice.scale(0.5, 9)
    harmonics, breath = timbre(dice, 3) / np.arange(1, 81) ** 2, dice.scale(0.003, 0.3)
    notes = []
    for start_s in rhythm(dice, length_s * dice.scale(1.1, 4), 14):
        n = len(seconds(length_s * dice.take.uniform(0.8, 1.2)))
        glide = curve(contour + dice.take.normal(0, 0.4, len(contour)), n) + 0.1 * wander(dice, n, 60)
        note = oscillator((pitch * _semitones(glide)).clip(max=7800), harmonics) + breath * dice.noise(n)
        notes.append((start_s, note * envelope(n, length_s / 5, length_s / 3) * from_db(dice.take.normal(0, 3))))
    return arrange(notes)


def music(dice: Dice) -> np.ndarray:
    """A small band. Its takes share instruments, key and tempo, and play other notes."""
    beat_s, key = dice.scale(0.12, 0.4, 0.02), dice.scale(45, 90, 0)
    degrees = np.array([0, 2, 4, 5, 7, 9, 11, 12])
    notes = []
    for octave in (0, 1, 2, 2, 3, 4)[dice.pick([0, 0, 1]) : dice.pick([3, 5, 6])]:
        harmonics, beats, gain = timbre(dice, 2.5), dice.pick([1, 2, 2, 4]), from_db(dice.between(-12, 0))
        t = seconds(beats * beat_s * dice.between(0.7, 1.6))
        outline = envelope(len(t), dice.scale(0.003, 0.1), 0.04, dice.pick([0, 15, 30])) * gain
        vibrato = 1 + dice.pick([0, 0, 0.01]) * np.sin(2 * np.pi * 5.5 * t)
        for start_s in np.arange(0, 3, beats * beat_s):
            pitch = key * _semitones(12 * octave + dice.take.choice(degrees))
            notes.append((start_s, oscillator(pitch * vibrato, harmonics) * outline))
    if dice.chance(0.5):
        for low_hz, high_hz, decay_s in ((50, 100, 0.3), (400, 2500, 0.25), (5000, 8000, 0.12)):
            drum = burst(dice, low_hz, high_hz, decay_s) * dice.scale(1, 8)
            notes += [(start_s, drum) for start_s in np.arange(0, 3, beat_s) if dice.take.random() < 0.4]
    return arrange(notes)

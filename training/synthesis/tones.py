"""Electronic and blown sounds, which hold a pitch."""

import numpy as np

from ...kernels.filtering import from_db
from ...kernels.timing import RATE
from .parts import arrange, burst, curve, envelope, hump_db, oscillator, rhythm, seconds, shaped, timbre, wander
from .sampler import Sampler


def _semitones(steps: np.ndarray) -> np.ndarray:
    return 2 ** (steps / 12)


def beeper(draw: Sampler) -> np.ndarray:
    """Appliances and alarms: a phrase of one or several notes, repeated."""
    count, tuneful = draw.pick([1, 1, 2, 2, 3, 4, 4, 6, 9]), draw.chance(0.45)
    pitches = draw.scale(350, 4500, 0.002) * _semitones(np.round(draw.several(count, -7, 7, 0)) * tuneful)
    beat_s, duty = draw.scale(0.07, 0.8, 0.01), draw.between(0.35, 1, 0.02)
    harmonics, fall_db = timbre(draw, 4), draw.pick([0, 0, 0, 12, 30])
    glide = draw.between(-6, 6, 0.01) * draw.chance(0.15)
    lengths = beat_s * np.array([draw.pick([1, 1, 2]) if tuneful else 1 for _ in pitches])
    notes = []
    for pitch, start_s, length_s in zip(pitches, np.cumsum(lengths) - lengths, lengths, strict=True):
        n = len(seconds(length_s * duty))
        note = oscillator(pitch * _semitones(np.linspace(0, glide, n)), harmonics)
        notes.append((start_s, note * envelope(n, 0.003, 0.005, fall_db)))
    phrase, period_s = arrange(notes), lengths.sum() + draw.scale(0.05, 1, 0.01)
    return arrange((k * period_s, phrase) for k in range(draw.pick([1, 2, 4, 8])) if k * period_s < 3)


def alarm(draw: Sampler) -> np.ndarray:
    """Piezo sounders and test tones: one pitch, held."""
    n = len(seconds(draw.between(1, 4, 0.15)))
    pitch = draw.scale(400, 4500, 0.002) * (1 + draw.pick([0, 0, 0.002]) * wander(draw, n, 3))
    return oscillator(pitch, timbre(draw, 3) / np.arange(1, 81) ** draw.pick([0, 2])) * envelope(n, 0.004, 0.004)


def ringer(draw: Sampler) -> np.ndarray:
    """Telephones, buzzers and sirens: a tone that warbles."""
    t = seconds(draw.scale(0.35, 2.5))
    wave = np.sin(2 * np.pi * draw.scale(1.5, 35, 0.03) * t)
    wave = np.sign(wave) if draw.chance(0.6) else wave
    pitch = draw.scale(300, 3000, 0.02) * _semitones(wave * draw.between(0.5, 4) * draw.chance(0.75))
    tremolo = 1 + draw.pick([0, 0, 0.5, 1]) * wave
    response = hump_db(draw, 800, 4000) / 2
    ring = shaped(oscillator(pitch, timbre(draw, 3, 0.1)) * tremolo, response, response) * envelope(len(t), 0.01, 0.02)
    return arrange((start_s, ring) for start_s in rhythm(draw, t[-1] + draw.scale(0.15, 1), 3))


def horn(draw: Sampler) -> np.ndarray:
    n = len(seconds(draw.scale(0.12, 2.5, 0.15)))
    pitch = draw.scale(90, 700, 0.01) * (1 - draw.between(0, 0.1) * np.exp(-np.arange(n) / 500))
    pitch *= 1 + 0.002 * wander(draw, n, 20)
    chord = [1, draw.between(1.12, 1.5, 0.01)][: draw.pick([1, 2])]
    reeds = np.sum([oscillator(pitch * ratio, timbre(draw, 1)) for ratio in chord], axis=0)
    response = hump_db(draw, 400, 3500)
    blast = shaped(reeds + draw.scale(0.01, 0.4) * draw.noise(n), response, response) * envelope(n, 0.015, 0.03)
    return arrange((start_s, blast) for start_s in rhythm(draw, n / RATE + draw.scale(0.06, 0.5), 3))


def whistle(draw: Sampler) -> np.ndarray:
    """Birds, kettles and squeaks: a nearly pure tone that glides."""
    length_s, pitch = draw.scale(0.04, 1.2), draw.scale(700, 5500, 0.03)
    contour = draw.several(draw.pick([2, 3, 4, 8]), -1, 1) * draw.scale(0.5, 9)
    harmonics, breath = timbre(draw, 3) / np.arange(1, 81) ** 2, draw.scale(0.003, 0.3)
    notes = []
    for start_s in rhythm(draw, length_s * draw.scale(1.1, 4), 14):
        n = len(seconds(length_s * draw.take.uniform(0.8, 1.2)))
        glide = curve(contour + draw.take.normal(0, 0.4, len(contour)), n) + 0.1 * wander(draw, n, 60)
        note = oscillator((pitch * _semitones(glide)).clip(max=7800), harmonics) + breath * draw.noise(n)
        notes.append((start_s, note * envelope(n, length_s / 5, length_s / 3) * from_db(draw.take.normal(0, 3))))
    return arrange(notes)


def music(draw: Sampler) -> np.ndarray:
    """A small band. Its takes share instruments, key and tempo, and play other notes."""
    beat_s, key = draw.scale(0.12, 0.4, 0.02), draw.scale(45, 90, 0)
    degrees = np.array([0, 2, 4, 5, 7, 9, 11, 12])
    notes = []
    for octave in (0, 1, 2, 2, 3, 4)[draw.pick([0, 0, 1]) : draw.pick([3, 5, 6])]:
        harmonics, beats, gain = timbre(draw, 2.5), draw.pick([1, 2, 2, 4]), from_db(draw.between(-12, 0))
        t = seconds(beats * beat_s * draw.between(0.7, 1.6))
        outline = envelope(len(t), draw.scale(0.003, 0.1), 0.04, draw.pick([0, 15, 30])) * gain
        vibrato = 1 + draw.pick([0, 0, 0.01]) * np.sin(2 * np.pi * 5.5 * t)
        for start_s in np.arange(0, 3, beats * beat_s):
            pitch = key * _semitones(12 * octave + draw.take.choice(degrees))
            notes.append((start_s, oscillator(pitch * vibrato, harmonics) * outline))
    if draw.chance(0.5):
        for low_hz, high_hz, decay_s in ((50, 100, 0.3), (400, 2500, 0.25), (5000, 8000, 0.12)):
            drum = burst(draw, low_hz, high_hz, decay_s) * draw.scale(1, 8)
            notes += [(start_s, drum) for start_s in np.arange(0, 3, beat_s) if draw.take.random() < 0.4]
    return arrange(notes)

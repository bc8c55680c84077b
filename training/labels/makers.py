"""Synthesised forms of the labelled sounds that the open recordings lack."""

from dataclasses import replace

import numpy as np

from ...kernels.filtering import from_db
from ...kernels.timing import FRAME, RATE
from ...models.events.learning.rooms import at_speed
from ..synthesis.parts import arrange, burst, envelope, hump_db, modes, oscillator, seconds, shaped, strike, timbre
from ..synthesis.sampler import Sampler
from ..synthesis.voices import draw_voice, syllables


def _knocked(hit: np.ndarray, draw: Sampler) -> np.ndarray:
    """One or two runs of raps."""
    count, period_s = draw.pick([2, 3, 3, 3, 4, 4, 5, 6, 8]), draw.scale(0.13, 0.36)
    times = np.arange(count) * period_s + draw.take.uniform(0, 0.015, count)
    if draw.chance(0.3):
        times = np.append(times, times + times[-1] + draw.between(0.5, 1.2))
    return strike(hit, times, draw.take.normal(0, 2, len(times)))


def knock(draw: Sampler) -> np.ndarray:
    """Knuckles on a wooden panel, which has many damped modes."""
    lowest, decay_s = draw.scale(60, 260), draw.scale(0.06, 0.35)
    ratios = np.append(1, 2 ** draw.several(40, 0.2, 5))
    away = np.log2(lowest * ratios / draw.scale(120, 900))
    gains_db = draw.several(41, -12, 0) - draw.between(5, 13) * away.clip(0) + draw.between(0, 5) * away.clip(max=0)
    panel = modes(lowest * ratios, gains_db, decay_s * ratios ** -draw.between(0.2, 0.6))
    knuckle = burst(draw, 400, 2000, draw.scale(0.015, 0.08)) * draw.scale(0.05, 0.8)
    return _knocked(arrange([(0, panel), (0, knuckle)]), draw)


def knock_on(recorded: np.ndarray, draw: Sampler) -> np.ndarray:
    """From the loudest hit in a recording of wood."""
    hit = at_speed(recorded[max(0, int(np.abs(recorded).argmax()) - FRAME) :][: RATE // 4], draw.scale(0.6, 1.2))
    return _knocked(hit * np.linspace(1, 0, len(hit)), draw)


def drip(draw: Sampler) -> np.ndarray:
    """Each drop is an impact, and mostly a bubble whose pitch rises as it fades."""
    pitch, length_s, rise = draw.scale(500, 2600), draw.scale(0.03, 0.16), draw.between(0.1, 1.1)
    period_s, spread, impact = draw.scale(0.2, 2.5), draw.between(0.05, 0.45), draw.scale(0.03, 1.2)
    drops, rng = [], draw.take
    for start_s in np.arange(0, 3, period_s):
        n, gain = len(seconds(length_s * rng.uniform(0.6, 1.4))), from_db(rng.normal(0, 4))
        glide = pitch * 2 ** (rng.normal(0, spread) + rise * np.linspace(0, 1, n) ** rng.uniform(0.8, 2))
        bubble = oscillator(glide.clip(max=7800), np.ones(1)) * envelope(n, rng.uniform(0.0005, 0.006), 0.002, 38)
        start_s += rng.uniform(0, 0.3 * period_s)
        drops.append((start_s, burst(draw, 1500, 7000, draw.scale(0.006, 0.06)) * gain * impact))
        drops.append((start_s + rng.choice([0.003, rng.uniform(0.01, 0.18)]), bubble * gain))
    return arrange(drops)


def doorbell(draw: Sampler) -> np.ndarray:
    """Struck bars, or a circuit's imitation of them: a falling third, or a short tune."""
    pitch, decay_s, gap_s = draw.scale(520, 1300), draw.scale(1.2, 4), draw.scale(0.25, 0.9)
    steps = draw.pick([[0, -4], [0, -4], [0, -3], [0, -4, 0, -4], [0, -4, -7], [0, -4, -2, -9], [-4, 0, -2, -9]])
    is_struck = draw.chance(0.55)
    ratios = np.array([1, 2.76, 5.4, 8.9] if is_struck else [1, 2, 3, 4, 5, 7])
    gains_db = draw.several(len(ratios), -20, 0) * (ratios > 1) - draw.between(0, 6) * np.log2(ratios)
    notes = []
    for k, step in enumerate(steps):
        notes.append(
            (k * gap_s, modes(pitch * 2 ** (step / 12) * ratios, gains_db, decay_s / ratios ** (is_struck / 2)))
        )
        notes.append((k * gap_s, burst(draw, 500, 4000, 0.03) * draw.scale(0.05, 0.7) * is_struck))
    return arrange(notes)


def shatter(draw: Sampler) -> np.ndarray:
    """A crack, and shards that ring as they land."""
    length_s, rng = draw.scale(0.15, 1.5), draw.take
    pieces = [(0.0, burst(draw, 2500, 7000, draw.scale(0.1, 0.6)) * draw.scale(0.6, 3))]
    pieces.append((0.0, burst(draw, 150, 1500, 0.1) * draw.scale(0.1, 2)))
    for when in rng.random(int(draw.scale(6, 70))) ** draw.between(1.5, 3):
        ring = modes(np.exp(rng.uniform(7.5, 8.95, 4)), rng.uniform(-12, 0, 4), rng.uniform(0.02, 0.3, 4))
        pieces.append((when * length_s, ring * from_db(rng.normal(-6, 5) - 18 * when)))
    return arrange(pieces)


def _clapper(draw: Sampler, length_s: float) -> np.ndarray:
    """A hammer between two small bells."""
    times, pitch = np.arange(0, length_s, 1 / draw.scale(8, 25)), draw.scale(900, 3000)
    bells = []
    for k in range(2):
        ratios = np.append(1, 2 ** draw.several(7, 0.3, 2.6))
        bell = modes(pitch * draw.scale(0.85, 1.2) * ratios, draw.several(8, -14, 0), draw.scale(0.5, 2) / ratios**0.5)
        hit = arrange([(0, bell), (0, burst(draw, 2000, 6000, 0.02) * draw.scale(0.1, 1.5))])
        bells.append((k * times[1] / 2, strike(hit, times, draw.take.normal(0, 2, len(times)))))
    return arrange(bells)


def alarm_clock(draw: Sampler) -> np.ndarray:
    """Bells, quick beeps in groups, or a buzzer that pulses."""
    if draw.chance(0.3):
        return _clapper(draw, 3)
    is_piezo = draw.chance(0.65)
    count = draw.pick([2, 3, 4, 4, 4]) if is_piezo else 1
    beat_s, pitch = (draw.scale(0.11, 0.18), draw.scale(1900, 4200)) if is_piezo else draw.scale(0.4, 1) * np.ones(2)
    pitch = pitch if is_piezo else draw.scale(400, 2100)
    n = len(seconds(beat_s * draw.between(0.45, 0.65)))
    beep = oscillator(np.full(n, pitch), timbre(draw, 2)) * envelope(n, 0.002, 0.003)
    cycle_s = beat_s * (count + is_piezo * draw.pick([0, 2, 4, 4]))
    times = (np.arange(0, 3.5, cycle_s)[:, None] + beat_s * np.arange(count)).ravel()
    return arrange((start_s, beep) for start_s in times)


def telephone(draw: Sampler) -> np.ndarray:
    """Bells or a trill of two or three tones, in one long ring or two short ones."""
    length_s = draw.pick([0.4, 1, 1.5, 2])
    starts_s = [0, 0.6] if length_s < 1 else [0]
    if draw.chance(0.3):
        ring = _clapper(draw, length_s)
    else:
        t, count = seconds(length_s), draw.pick([2, 2, 3])
        pitch = draw.scale(500, 2200) * draw.between(1.1, 1.35) ** (np.floor(t * draw.scale(16, 45)) % count)
        response = hump_db(draw, 1000, 3500) / 2
        ring = shaped(oscillator(pitch, timbre(draw, 2.5)), response, response) * envelope(len(t), 0.005, 0.01)
    return arrange((start_s, ring) for start_s in starts_s)


def car_horn(draw: Sampler) -> np.ndarray:
    n = len(seconds(draw.scale(0.15, 2)))
    pitch = draw.scale(300, 520) * (1 - draw.between(0, 0.08) * np.exp(-np.arange(n) / 400))
    chord = [1, draw.between(1.17, 1.28)][: draw.pick([1, 2, 2])]
    reeds = np.sum([oscillator(pitch * ratio, timbre(draw, 0.8)) for ratio in chord], axis=0)
    response = hump_db(draw, 700, 3200) * 0.7
    blast = shaped(reeds + draw.scale(0.02, 0.3) * draw.noise(n), response, response) * envelope(n, 0.015, 0.03)
    return arrange((k * (n / RATE + draw.scale(0.08, 0.3)), blast) for k in range(draw.pick([1, 1, 2, 3])))


def siren(draw: Sampler) -> np.ndarray:
    """A slow wail, a fast yelp or two tones in turn."""
    t, shape = seconds(4), draw.pick(["wail", "wail", "yelp", "two tones"])
    rate_hz = {"wail": draw.scale(0.12, 0.4), "yelp": draw.scale(2, 5), "two tones": draw.scale(0.5, 1.2)}[shape]
    wave = np.sin(2 * np.pi * (rate_hz * t + draw.between(0, 1)))
    octaves = np.sign(wave) * draw.between(0.12, 0.22) - 0.5 if shape == "two tones" else wave * draw.between(0.3, 0.6)
    response = hump_db(draw, 800, 2000)
    return shaped(oscillator(draw.scale(750, 1150) * 2**octaves, timbre(draw, 2.5)), response, response)


def bark(draw: Sampler) -> np.ndarray:
    voice = draw_voice(draw, draw.scale(220, 800), (0.15, 1.5), draw.scale(0.08, 0.3), draw.between(5, 20))
    contour = np.array([-1, 0, 0, -0.5, -1.3]) * draw.between(2, 8)
    formants_hz = draw.scale(0.75, 1.5) * np.outer([1, draw.between(0.7, 1)], [600, 1150, 1900, 2900, 4000])
    voice = replace(voice, contour=contour, formants_hz=formants_hz, roughness=draw.scale(0.4, 2), vibrato=0)
    return syllables(draw, replace(voice, tilt_db=draw.between(6, 15)), draw.scale(0.12, 0.3), 7)


def cry(draw: Sampler) -> np.ndarray:
    voice = draw_voice(draw, draw.scale(360, 580), (0.02, 0.4), draw.scale(0.05, 0.25), draw.between(0, 6))
    formants_hz = np.outer([1, draw.between(0.85, 1.1)], [1150, 1900, 3200, 4800, 6500]) * draw.several(5, 0.85, 1.15)
    voice = replace(voice, formants_hz=formants_hz, tilt_db=draw.between(2, 9), contour=voice.contour * 0.7)
    return syllables(draw, voice, draw.scale(0.3, 1.4, 0.15), 6)


def cough(draw: Sampler) -> np.ndarray:
    """A burst of breath through the mouth, often with a voiced end."""
    pitch_hz, length_s = draw.scale(130, 400), draw.scale(0.18, 0.4)
    formants_hz = np.outer([1, 0.9], [550, 1450, 2500, 3600, 4700]) * draw.several(5, 0.85, 1.25)
    air = replace(draw_voice(draw, pitch_hz, (1.5, 10), 0.04, draw.between(12, 28)), formants_hz=formants_hz)
    voiced = replace(draw_voice(draw, pitch_hz, (0.2, 1.2), 0.2, 12), formants_hz=formants_hz, tilt_db=10)
    pieces, period_s = [], length_s + draw.scale(0.03, 0.25)
    for k in range(draw.pick([1, 2, 2, 3, 4])):
        pieces.append((k * period_s, air.utter(draw, length_s * draw.take.uniform(0.7, 1.2))))
        pieces.append((k * period_s + 0.55 * length_s, voiced.utter(draw, 0.1) * draw.scale(0.05, 0.9)))
    return arrange(pieces)


MAKERS = knock, drip, shatter, doorbell, alarm_clock, telephone, car_horn, siren, bark, cry, cough

"""Rubbing, flowing and turning."""

import numpy as np

from ...kernels.filtering import convolve, from_db
from .parts import arrange, burst, curve, envelope, hump_db, modes, oscillator, rhythm, seconds, shaped, timbre, wander
from .sampler import Sampler


def rustle(draw: Sampler) -> np.ndarray:
    """Cloth, wrappers, brushes and sprays: strokes of noise, from smooth to crackling."""
    length_s, grain_db, grain_hz = draw.scale(0.1, 1.8, 0.1), draw.between(0, 11), draw.scale(15, 600)
    start = hump_db(draw, 300, 7500)
    end = start + draw.between(0, 0.7) * (hump_db(draw, 300, 7500) - start)
    swell_db, unevenness_db = draw.several(5, -1, 1, 0.25) * draw.between(0, 12), draw.between(0, 6)
    attack, release = draw.scale(0.02, 0.6), draw.scale(0.05, 0.6)
    snap = burst(draw, 200, 5000, draw.scale(0.02, 0.15)) * draw.scale(1, 15) * draw.chance(0.35)
    pieces = []
    for start_s in rhythm(draw, length_s + draw.scale(0.02, 0.5), 6):
        own_s = length_s * draw.take.uniform(0.7, 1.3)
        n = len(seconds(own_s))
        gain_db = grain_db * wander(draw, n, grain_hz) + unevenness_db * wander(draw, n, 12) + curve(swell_db, n)
        stroke = shaped(draw.noise(n) * from_db(gain_db), start, end) * envelope(n, attack * own_s, release * own_s)
        pieces += [(start_s, stroke), (start_s + own_s * draw.take.uniform(0.4, 1), snap)]
    return arrange(pieces)


def creak(draw: Sampler) -> np.ndarray:
    """Hinges, zips and ratchets: a train of slips that excites a body."""
    length_s = draw.scale(0.2, 2.2, 0.12)
    n = len(seconds(length_s))
    rate_hz = draw.scale(12, 700) * 2 ** (curve(draw.several(5, -1, 1, 0.25), n) * draw.between(0.1, 1.1))
    slips = oscillator(rate_hz * 2 ** (draw.scale(0.005, 0.2) * wander(draw, n, 80)), np.ones(600))
    hz = draw.scale(200, 2000) * 2 ** draw.several(10, 0, 2.5, 0.04)
    body = modes(hz, draw.several(10, -15, 0, 0.15), np.full(10, draw.scale(0.008, 0.1)))
    slips = (slips + draw.scale(0.02, 0.8) * draw.noise(n)) * from_db(draw.between(1, 6) * wander(draw, n, 8))
    return convolve(slips * envelope(n, length_s / 8, length_s / 6), body)


def machine(draw: Sampler) -> np.ndarray:
    """Motors, pumps and taps: a hum and a roar, which may throb."""
    t = seconds(draw.scale(0.8, 3.5, 0.15))
    n = len(t)
    speed = 1 - draw.between(0, 0.7) * np.exp(-t / draw.scale(0.05, 0.8))
    hum = oscillator(draw.scale(40, 600, 0.03) * speed * (1 + 0.004 * wander(draw, n, 6)), timbre(draw, 1.2, 0.1))
    throb_db = draw.between(2, 12) * draw.chance(0.4) * np.sin(2 * np.pi * draw.scale(1.5, 30, 0.03) * t)
    response = hump_db(draw, 100, 5000)
    sound = shaped((hum * draw.scale(0.03, 6) + draw.noise(n)) * from_db(throb_db), response, response)
    return sound * envelope(n, draw.scale(0.02, 0.6), 0.2) * from_db(draw.between(0, 2) * wander(draw, n, 5))


def gust(draw: Sampler) -> np.ndarray:
    """Fans, valves and grinders: a band of noise that is switched on and off."""
    n, response = len(seconds(draw.scale(0.4, 4, 0.1))), hump_db(draw, 60, 6000) * draw.between(0.3, 1.6)
    return shaped(draw.noise(n), response, response) * envelope(n, draw.scale(0.002, 0.1), 0.01)

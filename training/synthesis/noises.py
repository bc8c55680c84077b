"""Rubbing, flowing and turning."""

import numpy as np

from ...kernels.filtering import convolve, from_db
from .dice import Dice
from .parts import arrange, burst, curve, envelope, hump_db, modes, oscillator, rhythm, seconds, shaped, timbre, wander


def rustle(dice: Dice) -> np.ndarray:
    """Cloth, wrappers, brushes and sprays: strokes of noise, from smooth to crackling."""
    length_s, grain_db, grain_hz = dice.scale(0.1, 1.8, 0.1), dice.between(0, 11), dice.scale(15, 600)
    start = hump_db(dice, 300, 7500)
    end = start + dice.between(0, 0.7) * (hump_db(dice, 300, 7500) - start)
    swell_db, unevenness_db = dice.several(5, -1, 1, 0.25) * dice.between(0, 12), dice.between(0, 6)
    attack, release = dice.scale(0.02, 0.6), dice.scale(0.05, 0.6)
    snap = burst(dice, 200, 5000, dice.scale(0.02, 0.15)) * dice.scale(1, 15) * dice.chance(0.35)
    pieces = []
    for start_s in rhythm(dice, length_s + dice.scale(0.02, 0.5), 6):
        own_s = length_s * dice.take.uniform(0.7, 1.3)
        n = len(seconds(own_s))
        gain_db = grain_db * wander(dice, n, grain_hz) + unevenness_db * wander(dice, n, 12) + curve(swell_db, n)
        stroke = shaped(dice.noise(n) * from_db(gain_db), start, end) * envelope(n, attack * own_s, release * own_s)
        pieces += [(start_s, stroke), (start_s + own_s * dice.take.uniform(0.4, 1), snap)]
    return arrange(pieces)


def creak(dice: Dice) -> np.ndarray:
    """Hinges, zips and ratchets: a train of slips that excites a body."""
    length_s = dice.scale(0.2, 2.2, 0.12)
    n = len(seconds(length_s))
    rate_hz = dice.scale(12, 700) * 2 ** (curve(dice.several(5, -1, 1, 0.25), n) * dice.between(0.1, 1.1))
    slips = oscillator(rate_hz * 2 ** (dice.scale(0.005, 0.2) * wander(dice, n, 80)), np.ones(600))
    hz = dice.scale(200, 2000) * 2 ** dice.several(10, 0, 2.5, 0.04)
    body = modes(hz, dice.several(10, -15, 0, 0.15), np.full(10, dice.scale(0.008, 0.1)))
    slips = (slips + dice.scale(0.02, 0.8) * dice.noise(n)) * from_db(dice.between(1, 6) * wander(dice, n, 8))
    return convolve(slips * envelope(n, length_s / 8, length_s / 6), body)


def machine(dice: Dice) -> np.ndarray:
    """Motors, pumps and taps: a hum and a roar, which may throb."""
    t = seconds(dice.scale(0.8, 3.5, 0.15))
    n = len(t)
    speed = 1 - dice.between(0, 0.7) * np.exp(-t / dice.scale(0.05, 0.8))
    hum = oscillator(dice.scale(40, 600, 0.03) * speed * (1 + 0.004 * wander(dice, n, 6)), timbre(dice, 1.2, 0.1))
    throb_db = dice.between(2, 12) * dice.chance(0.4) * np.sin(2 * np.pi * dice.scale(1.5, 30, 0.03) * t)
    response = hump_db(dice, 100, 5000)
    sound = shaped((hum * dice.scale(0.03, 6) + dice.noise(n)) * from_db(throb_db), response, response)
    return sound * envelope(n, dice.scale(0.02, 0.6), 0.2) * from_db(dice.between(0, 2) * wander(dice, n, 5))


def gust(dice: Dice) -> np.ndarray:
    """Fans, valves and grinders: a band of noise that is switched on and off."""
    n, response = len(seconds(dice.scale(0.4, 4, 0.1))), hump_db(dice, 60, 6000) * dice.between(0.3, 1.6)
    return shaped(dice.noise(n), response, response) * envelope(n, dice.scale(0.002, 0.1), 0.01)

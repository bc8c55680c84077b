"""Things that are hit, dropped or shaken."""

import numpy as np

from ...kernels.filtering import from_db
from .dice import Dice
from .parts import arrange, burst, envelope, modes, oscillator, rhythm, seconds, strike


def _body(dice: Dice, lowest_hz: float, decay_s: float, count: int, wobble: float) -> np.ndarray:
    """The ring of an object with `count` modes above its lowest."""
    ratios = np.append(1, 2 ** dice.several(count, 0.1, dice.between(1.2, 3.5, 0), wobble))
    gains_db = dice.several(count + 1, -16, 0, 0.2) - dice.between(0, 7) * np.log2(ratios)
    return modes(lowest_hz * ratios, gains_db, decay_s * ratios ** -dice.between(0.1, 1))


def chime(dice: Dice) -> np.ndarray:
    """Bells, glasses and gongs: struck once, in a tune, or by a clapper."""
    pitch, decay_s = dice.scale(250, 3500, 0.004), dice.scale(0.3, 3.5)
    ratios = np.append(1, 2 ** dice.several(dice.pick([1, 3, 6]), 0.4, 3, 0.002))
    gains_db = dice.several(len(ratios), -18, 0, 0.12) - dice.between(0, 8) * np.log2(ratios)
    steps = np.round(dice.several(dice.pick([1, 1, 2, 2, 3, 4]), -6, 6, 0))
    bells = [modes(pitch * 2 ** (step / 12) * ratios, gains_db, decay_s / np.sqrt(ratios)) for step in steps]
    gap_s = dice.scale(0.15, 0.8, 0.04)
    if dice.chance(0.3):
        times = np.arange(0, dice.scale(0.4, 2), 1 / dice.scale(8, 30, 0.03))
        bells = [strike(bell, times, dice.take.normal(0, 2, len(times))) for bell in bells[:2]]
        gap_s = 0.02
    click = burst(dice, 1500, 7000, 0.02) * dice.scale(0.03, 1)
    return arrange((k * gap_s, sound) for k, bell in enumerate(bells) for sound in (bell, click))


def knock(dice: Dice) -> np.ndarray:
    """Knocks, steps, ticks and claps: a short hit, repeated."""
    pitch, decay_s = dice.scale(70, 2500), dice.scale(0.02, 0.35)
    body = _body(dice, pitch, decay_s, 12, 0.04) * dice.scale(0.1, 2)
    hit = arrange([(0, body), (0, burst(dice, pitch, 3 * pitch, decay_s * dice.scale(0.3, 1.5)))])
    echo = (dice.scale(0.01, 0.12), burst(dice, 200, 6000, decay_s) * dice.scale(0.05, 0.7) * dice.chance(0.3))
    times = rhythm(dice, dice.scale(0.1, 0.7), 10)
    return strike(arrange([(0, hit), echo]), times, dice.take.normal(0, 2.5, len(times)))


def slam(dice: Dice) -> np.ndarray:
    """Doors, drawers and lids: one heavy hit, with a slide or clicks before it and a rattle after."""
    lead_s = dice.scale(0.02, 0.6, 0.15)
    slide = burst(dice, 150, 3000, 2 * lead_s)[: len(seconds(lead_s))][::-1] * dice.scale(0.01, 0.4)
    pieces = [
        (0.0, slide),
        (lead_s, burst(dice, 60, 1200, dice.scale(0.12, 1))),
        (lead_s, _body(dice, dice.scale(45, 400), dice.scale(0.1, 0.8), 10, 0.05) * dice.scale(0.1, 1.5)),
    ]
    for _ in range(dice.pick([0, 1, 2, 4])):
        click = burst(dice, 700, 6000, dice.scale(0.02, 0.25)) * dice.scale(0.05, 1, 0.2)
        pieces.append((max(0, lead_s + dice.between(-0.15, 0.25, 0.15)), click))
    return arrange(pieces)


def rattle(dice: Dice) -> np.ndarray:
    """Cutlery, coins, shards and dice: many small hits of several objects."""
    pitch, decay_s = dice.scale(400, 5000), dice.scale(0.015, 0.5)
    length_s, rate_hz = dice.scale(0.12, 2, 0.1), dice.scale(6, 90)
    fall_db, noisiness = dice.pick([0, 10, 25, 35]), dice.scale(0.1, 2)
    pieces = [(0.0, burst(dice, 100, 1500, 0.12) * dice.scale(0.03, 2))]
    for _ in range(dice.pick([1, 2, 3, 5])):
        body = _body(dice, pitch * dice.scale(0.7, 1.5, 0.2), decay_s, 6, 0.08)
        hit = arrange([(0, body), (0, burst(dice, pitch, 2 * pitch, 0.025) * noisiness)])
        when = np.append(0.05, dice.take.random(dice.take.poisson(rate_hz * length_s / 2)))
        pieces.append((0, strike(hit, when * length_s, dice.take.normal(0, 5, len(when)) - fall_db * when)))
    return arrange(pieces)


def drips(dice: Dice) -> np.ndarray:
    """Bubbles, whose pitch rises as they fade: from one drop to a gurgle."""
    pitch, length_s, rise = dice.scale(300, 3000), dice.scale(0.025, 0.2), dice.between(0.05, 1.1)
    spread, splash = dice.between(0.05, 0.6), burst(dice, 1500, 7000, dice.scale(0.01, 0.12)) * dice.scale(0.05, 3)
    period_s = dice.scale(0.03, 1)
    drops = []
    for start_s in rhythm(dice, period_s, int(3 / period_s) + 1):
        n = len(seconds(length_s * dice.take.uniform(0.6, 1.4)))
        glide = pitch * 2 ** (dice.take.normal(0, spread) + rise * np.linspace(0, 1, n))
        bubble = oscillator(glide.clip(max=7800), np.ones(1)) * envelope(n, 0.002, 0.002, 35)
        gain = from_db(dice.take.normal(0, 4))
        drops += [(start_s, splash * gain), (start_s + dice.take.uniform(0, 0.03), bubble * gain)]
    return arrange(drops)

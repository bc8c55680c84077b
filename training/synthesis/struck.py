"""Things that are hit, dropped or shaken."""

import numpy as np

from ...kernels.filtering import from_db
from .parts import arrange, burst, envelope, modes, oscillator, rhythm, seconds, strike
from .sampler import Sampler


def _body(draw: Sampler, lowest_hz: float, decay_s: float, count: int, jitter: float) -> np.ndarray:
    """The ring of an object with `count` modes above its lowest."""
    ratios = np.append(1, 2 ** draw.several(count, 0.1, draw.between(1.2, 3.5, 0), jitter))
    gains_db = draw.several(count + 1, -16, 0, 0.2) - draw.between(0, 7) * np.log2(ratios)
    return modes(lowest_hz * ratios, gains_db, decay_s * ratios ** -draw.between(0.1, 1))


def chime(draw: Sampler) -> np.ndarray:
    """Bells, glasses and gongs: struck once, in a tune, or by a clapper."""
    pitch, decay_s = draw.scale(250, 3500, 0.004), draw.scale(0.3, 3.5)
    ratios = np.append(1, 2 ** draw.several(draw.pick([1, 3, 6]), 0.4, 3, 0.002))
    gains_db = draw.several(len(ratios), -18, 0, 0.12) - draw.between(0, 8) * np.log2(ratios)
    steps = np.round(draw.several(draw.pick([1, 1, 2, 2, 3, 4]), -6, 6, 0))
    bells = [modes(pitch * 2 ** (step / 12) * ratios, gains_db, decay_s / np.sqrt(ratios)) for step in steps]
    gap_s = draw.scale(0.15, 0.8, 0.04)
    if draw.chance(0.3):
        times = np.arange(0, draw.scale(0.4, 2), 1 / draw.scale(8, 30, 0.03))
        bells = [strike(bell, times, draw.take.normal(0, 2, len(times))) for bell in bells[:2]]
        gap_s = 0.02
    click = burst(draw, 1500, 7000, 0.02) * draw.scale(0.03, 1)
    return arrange((k * gap_s, sound) for k, bell in enumerate(bells) for sound in (bell, click))


def knock(draw: Sampler) -> np.ndarray:
    """Knocks, steps, ticks and claps: a short hit, repeated."""
    pitch, decay_s = draw.scale(70, 2500), draw.scale(0.02, 0.35)
    body = _body(draw, pitch, decay_s, 12, 0.04) * draw.scale(0.1, 2)
    hit = arrange([(0, body), (0, burst(draw, pitch, 3 * pitch, decay_s * draw.scale(0.3, 1.5)))])
    echo = (draw.scale(0.01, 0.12), burst(draw, 200, 6000, decay_s) * draw.scale(0.05, 0.7) * draw.chance(0.3))
    times = rhythm(draw, draw.scale(0.1, 0.7), 10)
    return strike(arrange([(0, hit), echo]), times, draw.take.normal(0, 2.5, len(times)))


def slam(draw: Sampler) -> np.ndarray:
    """Doors, drawers and lids: one heavy hit, with a slide or clicks before it and a rattle after."""
    lead_s = draw.scale(0.02, 0.6, 0.15)
    slide = burst(draw, 150, 3000, 2 * lead_s)[: len(seconds(lead_s))][::-1] * draw.scale(0.01, 0.4)
    pieces = [
        (0.0, slide),
        (lead_s, burst(draw, 60, 1200, draw.scale(0.12, 1))),
        (lead_s, _body(draw, draw.scale(45, 400), draw.scale(0.1, 0.8), 10, 0.05) * draw.scale(0.1, 1.5)),
    ]
    for _ in range(draw.pick([0, 1, 2, 4])):
        click = burst(draw, 700, 6000, draw.scale(0.02, 0.25)) * draw.scale(0.05, 1, 0.2)
        pieces.append((max(0, lead_s + draw.between(-0.15, 0.25, 0.15)), click))
    return arrange(pieces)


def rattle(draw: Sampler) -> np.ndarray:
    """Cutlery, coins, shards and dice: many small hits of several objects."""
    pitch, decay_s = draw.scale(400, 5000), draw.scale(0.015, 0.5)
    length_s, rate_hz = draw.scale(0.12, 2, 0.1), draw.scale(6, 90)
    fall_db, noisiness = draw.pick([0, 10, 25, 35]), draw.scale(0.1, 2)
    pieces = [(0.0, burst(draw, 100, 1500, 0.12) * draw.scale(0.03, 2))]
    for _ in range(draw.pick([1, 2, 3, 5])):
        body = _body(draw, pitch * draw.scale(0.7, 1.5, 0.2), decay_s, 6, 0.08)
        hit = arrange([(0, body), (0, burst(draw, pitch, 2 * pitch, 0.025) * noisiness)])
        when = np.append(0.05, draw.take.random(draw.take.poisson(rate_hz * length_s / 2)))
        pieces.append((0, strike(hit, when * length_s, draw.take.normal(0, 5, len(when)) - fall_db * when)))
    return arrange(pieces)


def drips(draw: Sampler) -> np.ndarray:
    """Bubbles, whose pitch rises as they fade: from one drop to a gurgle."""
    pitch, length_s, rise = draw.scale(300, 3000), draw.scale(0.025, 0.2), draw.between(0.05, 1.1)
    spread, splash = draw.between(0.05, 0.6), burst(draw, 1500, 7000, draw.scale(0.01, 0.12)) * draw.scale(0.05, 3)
    period_s = draw.scale(0.03, 1)
    drops = []
    for start_s in rhythm(draw, period_s, int(3 / period_s) + 1):
        n = len(seconds(length_s * draw.take.uniform(0.6, 1.4)))
        glide = pitch * 2 ** (draw.take.normal(0, spread) + rise * np.linspace(0, 1, n))
        bubble = oscillator(glide.clip(max=7800), np.ones(1)) * envelope(n, 0.002, 0.002, 35)
        gain = from_db(draw.take.normal(0, 4))
        drops += [(start_s, splash * gain), (start_s + draw.take.uniform(0, 0.03), bubble * gain)]
    return arrange(drops)

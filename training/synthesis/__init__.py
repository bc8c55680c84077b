"""Invented sounds, in families: every take of a family is recognisably the same thing."""

import numpy as np

from ...kernels.timing import RATE
from . import noises, struck, tones, voices
from .sampler import Sampler

MAKERS = (
    tones.beeper,
    tones.ringer,
    tones.horn,
    tones.whistle,
    tones.music,
    struck.chime,
    struck.knock,
    struck.slam,
    struck.rattle,
    struck.drips,
    voices.call,
    voices.wail,
    voices.huff,
    noises.rustle,
    noises.creak,
    noises.machine,
    tones.alarm,
    noises.gust,
)
LONGEST = 3 * RATE


def synthesise(family: int, take: int) -> np.ndarray:
    """One dry take. The family's maker is MAKERS[family % len(MAKERS)]."""
    samples = MAKERS[family % len(MAKERS)](Sampler(family, take))[:LONGEST].astype(np.float32)
    return samples / (np.abs(samples).max() + np.float32(1e-12))

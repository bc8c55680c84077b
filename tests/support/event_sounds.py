"""Sounds that no training code makes, a room to play them in, and a short way to teach and hear them."""

import functools

import numpy as np

from earmark.kernels.timing import RATE
from earmark.models.decisions import EventEnd, EventStart
from earmark.models.events.encoding.views import Views
from earmark.models.events.learning.examples import counter_example_features, take_features
from earmark.models.events.learning.fitting import fit_event
from earmark.models.events.model import ClassSettings
from earmark.models.model_set import ModelSet
from earmark.models.pipeline import Pipeline


def times(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def beep(hz, seconds=0.3):
    t = times(seconds)
    return np.sin(2 * np.pi * hz * t) * np.minimum(1, 200 * np.minimum(t, seconds - t))


def beeps(hz, count=3, gap_s=0.2):
    return np.tile(np.append(beep(hz, 0.2), silence(gap_s)), count)


def chirp(hz=3000):
    t = times(0.1)
    return np.sin(2 * np.pi * (hz - 100 + 1000 * t) * t) * np.hanning(len(t)) ** 0.3


def doorbell(pitch=1.0):
    def bar(hz, seconds):
        t = times(seconds)
        return (np.sin(2 * np.pi * hz * t) + 0.3 * np.sin(2 * np.pi * 2.76 * hz * t)) * np.exp(-3.5 * t)

    return np.append(bar(659 * pitch, 0.5), bar(523 * pitch, 1.0))


def tune():
    """Ten seconds: four phrases with a second's pause between them."""
    phrases = [(0, 4, 7, 12, 7), (5, 9, 12, 9, 5), (2, 5, 11, 7, 2), (12, 7, 4, 2, 0)]
    notes = [[np.append(beep(880 * 2 ** (step / 12), 0.3), silence(0.05)) for step in steps] for steps in phrases]
    return np.concatenate([part for phrase in notes for part in (*phrase, silence(1))][:-1])


def hiss(n_samples, rng, dbfs=-55, slope=0.5):
    hz = np.fft.rfftfreq(n_samples, 1 / RATE)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(n_samples)) / (hz + 100) ** slope, n_samples)
    return noise * 10 ** (dbfs / 20) / noise.std()


def in_a_room(sound, rng, dbfs):
    t = times(rng.uniform(0.2, 0.5))
    response = rng.standard_normal(len(t)) * 10 ** (-3 * t / t[-1])
    response *= rng.uniform(0.3, 1) / np.linalg.norm(response)
    response[0] = 1
    n = len(sound) + len(t)
    wet = np.fft.irfft(np.fft.rfft(sound, n) * np.fft.rfft(response, n), n)
    return wet * 10 ** (dbfs / 20) / wet[np.abs(wet) > 0.1 * np.abs(wet).max()].std()


def take(sound, seed=0, lead_s=1.0, dbfs=-28):
    rng = np.random.default_rng(seed)
    wet = np.concatenate([silence(lead_s), in_a_room(sound, rng, dbfs), silence(1)])
    return (wet + hiss(len(wet), rng)).astype(np.float32)


def stream(sounds, seed=1, gap_s=3.0):
    """The sounds in turn, each in another room and 8 to 25 dB above the noise, and the second at which each starts."""
    rng = np.random.default_rng(seed)
    parts = [np.append(in_a_room(sound, rng, rng.uniform(-42, -25)), silence(gap_s)) for sound in sounds]
    audio = np.concatenate([silence(5), *parts])
    starts = 5 + np.cumsum([0, *map(len, parts[:-1])]) / RATE
    return (audio + hiss(len(audio), rng, -50, rng.uniform(0.4, 0.9))).astype(np.float32), starts


@functools.cache
def builtin():
    return Views(["builtin"])


def teach(*takes, counter_examples=(), views=None):
    views = views or builtin()
    counters = [counter_example_features(samples, views) for samples in counter_examples]
    return fit_event([take_features(samples, views) for samples in takes], counters, [], views)


def hear(audio, views=None, **classes):
    """The starts and the ends. A value is a ClassSettings or an EventModel."""
    classes = {name: one if isinstance(one, ClassSettings) else ClassSettings(one) for name, one in classes.items()}
    pipeline = Pipeline(ModelSet(events=classes, views=views or builtin()))
    decisions = pipeline.push(audio) + pipeline.finish()
    return [[d for d in decisions if isinstance(d, kind)] for kind in (EventStart, EventEnd)]


def count(detector, sounds, views=None, **options):
    return len(hear(stream(sounds, **options)[0], views, sound=detector)[0])

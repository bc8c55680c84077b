"""Television, as speech over music, against the household's taught sounds."""

import subprocess

import household
import numpy as np
import pytest
from rigs import needs

from earmark.audio.decoding import read_recording
from earmark.evaluation.demo_sounds import EVENTS, at_rms, quiet_room
from earmark.kernels.timing import RATE
from earmark.models.decisions import EventStart
from earmark.models.pipeline import Pipeline

NEWS = (
    "Good evening. Heavy snow has closed three mountain passes, and trains to the coast will not run before Sunday. "
    "Was anybody warned? In sport, the visitors scored twice in the last six minutes. Now the weather, with Jean."
)


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    file, voices = tmp_path_factory.mktemp("speech") / "news.wav", []
    for voice in ("en+m3", "en-us+f3"):
        subprocess.run([needs.program("espeak-ng"), "-v", voice, "-w", file, NEWS], check=True)
        voices.append(read_recording(file))
    return at_rms(np.concatenate(voices), -32)


def music(rng, n_samples):
    """Plucked triads."""
    t = np.arange(RATE // 2) / RATE
    roots = 220 * 2 ** (rng.integers(0, 12, n_samples // len(t) + 1) / 12)
    chords = [
        sum(np.sin(2 * np.pi * root * step * k * t) / k for step in (1, 1.26, 1.5) for k in range(1, 7))
        for root in roots
    ]
    return at_rms((np.array(chords) * np.exp(-4 * t)).ravel()[:n_samples], -32)


def heard(samples):
    pipeline = Pipeline(household.model_set())
    decisions = pipeline.push(samples + quiet_room(np.random.default_rng(0), len(samples) / RATE)) + pipeline.finish()
    return [decision.name for decision in decisions if isinstance(decision, EventStart)]


def test_speech_and_music_fire_nothing(speech):
    tune = music(np.random.default_rng(1), len(speech))
    assert heard(np.concatenate([speech, tune, speech + tune / 2])) == []


def test_a_sound_under_lasting_speech_is_heard(speech):
    samples, rng = speech.copy(), np.random.default_rng(2)
    for start_s, make in zip((5, 19), EVENTS.values(), strict=True):
        sound = make(rng)
        samples[start_s * RATE :][: len(sound)] += sound
    assert heard(samples) == list(EVENTS)

"""Events that are named by YAMNet's labels."""

import subprocess

import event_sounds as sounds
import numpy as np
import pytest
from event_sounds import hear, stream, take, teach
from rigs import needs

from earmark.audio.decoding import read_recording
from earmark.audio.level import at_level
from earmark.errors import ConfigError
from earmark.kernels.timing import RATE, TICK
from earmark.models.events.audioset import HOUSEHOLD, LABELS, resolve_label
from earmark.models.events.encoding.views import Views
from earmark.models.events.learning.examples import counter_example_features
from earmark.models.events.learning.fitting import fit_event
from earmark.models.events.model import ClassSettings
from earmark.models.model_set import ModelSet
from earmark.models.pipeline import Pipeline

TONE = "Sine wave", "Chirp tone", "Tuning fork"  # what YAMNet calls a pure tone
TALK = "The last train to the coast leaves at a quarter past nine, and stops at every village on the way."


@pytest.fixture(scope="module")
def views():
    return Views(["builtin"], needs.yamnet())


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    file = tmp_path_factory.mktemp("speech") / "talk.wav"
    subprocess.run([needs.program("espeak-ng"), "-w", file, TALK], check=True)
    return read_recording(file)


def labelled(views, *labels, counter_examples=()):
    return fit_event([], [counter_example_features(x, views) for x in counter_examples], [], views, labels)


@pytest.mark.parametrize("block", [1000, TICK, 5 * TICK + 1])
def test_block_size_changes_no_decision(views, speech, block):
    models = {"bell": teach(take(sounds.doorbell()), views=views), "talk": labelled(views, "Speech")}
    model_set = ModelSet(events={name: ClassSettings(model) for name, model in models.items()}, views=views)
    audio, pipeline = stream([sounds.doorbell(1.02), speech, sounds.doorbell()])[0], Pipeline(model_set)
    decisions = [one for first in range(0, len(audio), block) for one in pipeline.push(audio[first : first + block])]
    assert {one.name for one in decisions} == {"bell", "talk"}
    assert decisions == Pipeline(model_set).push(audio)


def test_a_label_needs_no_takes_and_lasts_as_long_as_its_sound(views, speech):
    audio, truth = stream([sounds.doorbell(), np.tile(speech, 3), sounds.beeps(1500)])
    (start,), (end,) = hear(audio, views, talk=labelled(views, "Speech"))
    assert start.at_sample / RATE == pytest.approx(truth[1], abs=1)
    assert end.duration_samples / RATE == pytest.approx(3 * len(speech) / RATE, abs=1.5)


def test_a_steady_labelled_sound_stays_open_while_another_comes_and_goes(views, speech):
    audio = sounds.hiss(60 * RATE, np.random.default_rng(0), -60)
    audio[5 * RATE : 55 * RATE] += 0.03 * sounds.beep(1000, 50)
    audio[30 * RATE :][: RATE // 2] += at_level(speech, -30)[: RATE // 2]
    _, ends = hear(audio.astype(np.float32), views, tone=labelled(views, *TONE), talk=labelled(views, "Speech"))
    assert [end.duration_samples / RATE for end in ends if end.name == "tone"] == pytest.approx([50], abs=1.5)


def test_a_counter_example_refines_a_label(views):
    wrong, right = sounds.beep(700, 2), sounds.beep(440, 2)
    assert sounds.count(labelled(views, *TONE), [wrong] * 4, views) >= 3
    corrected = labelled(views, *TONE, counter_examples=[take(wrong)])
    assert sounds.count(corrected, [wrong] * 4, views) == 0
    assert sounds.count(corrected, [right] * 4, views) >= 3


def test_labels_are_found_in_any_case_and_a_misspelt_one_gets_suggestions():
    assert set(HOUSEHOLD) < set(LABELS)
    assert resolve_label("baby cry,  Infant cry") == "Baby cry, infant cry"
    for typed, meant in (("smoke alarm", "Smoke detector, smoke alarm"), ("vacum cleaner", "Vacuum cleaner")):
        with pytest.raises(ConfigError, match=f"Did you mean '{meant}'"):
            resolve_label(typed)

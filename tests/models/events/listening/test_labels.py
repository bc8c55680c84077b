"""Events that are named by YAMNet's labels."""

import subprocess

import event_sounds as sounds
import numpy as np
import pytest
from event_sounds import hear, stream, take, teach
from rigs import needs

from earmark.audio.decoding import read_recording
from earmark.audio.level import at_level
from earmark.kernels.timing import RATE, TICK
from earmark.models.events.audioset import CO_ALARM, HOUSEHOLD, SMOKE_ALARM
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


def pulses(hz, count, period_s, pause_s, groups):
    pulse = np.append(sounds.beep(hz, period_s / 2), sounds.silence(period_s / 2))
    return np.tile(np.append(np.tile(pulse, count), sounds.silence(pause_s - period_s / 2)), groups)


def names(views, labels, audio):
    return [start.name for start in hear(audio, views, **{label: labelled(views, label) for label in labels})[0]]


@pytest.mark.parametrize(("hz", "tempo"), [(520, 1), (2800, 0.92), (3150, 1), (3900, 1.08)])
def test_each_alarm_is_one_event_at_any_usual_pitch(views, hz, tempo):
    smoke, gas = pulses(hz, 3, tempo, 1.5 * tempo, 4), pulses(hz, 4, 0.2 * tempo, 5 * tempo, 4)
    assert names(views, [SMOKE_ALARM, CO_ALARM], stream([smoke, gas], gap_s=8)[0]) == [SMOKE_ALARM, CO_ALARM]


def test_a_smoke_alarm_of_another_rhythm_is_heard_once_it_has_gone_on(views):
    audio, (truth,) = stream([pulses(3400, 28, 0.5, 1, 1)])  # YAMNet is only just sure of these pure tones
    (start,), _ = hear(audio, views, smoke=ClassSettings(labelled(views, SMOKE_ALARM), sensitivity=0.7))
    assert 6 < start.decided_sample / RATE - truth < 10


def test_an_appliance_is_no_alarm(views):
    beeps = [pulses(3300, count, period_s, 1, 1) for count, period_s in ((5, 1), (3, 1), (4, 0.2), (4, 0.6), (1, 2))]
    assert names(views, [SMOKE_ALARM, CO_ALARM], stream(beeps, gap_s=8)[0]) == []


@pytest.mark.parametrize("shift_s", [0, 0.12, 0.25, 0.37])
def test_a_doorbell_starts_one_household_label_wherever_it_falls(views, shift_s):
    audio = stream([sounds.doorbell()])[0][int(shift_s * RATE) :]
    assert names(views, HOUSEHOLD, audio) == ["Doorbell"]


def test_talk_keeps_no_other_label_from_starting(views, speech):
    audio = stream([np.tile(speech, 2)])[0]
    audio[9 * RATE :][: len(sounds.doorbell())] += at_level(sounds.doorbell(), -22)
    assert set(names(views, HOUSEHOLD, audio)) == {"Speech", "Doorbell"}


@pytest.mark.parametrize("dbfs", [-75, -62, -50])
def test_an_empty_room_starts_no_label(views, dbfs):
    audio = sounds.hiss(15 * RATE, np.random.default_rng(0), dbfs).astype(np.float32)
    assert names(views, [*HOUSEHOLD, "Water", "Microwave oven", "Vehicle"], audio) == []

import event_sounds as sounds
import numpy as np
import pytest

from earmark.kernels.timing import RATE
from earmark.models.events.finding import find_sounds, find_taught, isolate


def seconds(spans):
    return np.array(spans) / RATE


def test_the_sound_is_found_after_a_long_lead_in():
    assert seconds(find_taught(sounds.take(sounds.beeps(1500), lead_s=10))) == pytest.approx(
        np.array([[10, 11.1]]), abs=0.25
    )


def test_repeats_are_learnt_and_the_click_of_the_button_is_not():
    recording = sounds.take(np.concatenate([sounds.doorbell(), sounds.silence(3), sounds.doorbell()]), lead_s=3)
    recording[RATE // 4 :][:80] += np.random.default_rng(0).normal(0, 0.2, 80)
    assert seconds(find_taught(recording))[:, 0] == pytest.approx([3, 7.5], abs=0.1)


def test_every_distinct_sound_is_listed():
    audio, truth = sounds.stream([sounds.doorbell(), sounds.chirp(), sounds.tune()], gap_s=4)
    assert seconds(find_sounds(audio))[:, 0] == pytest.approx(truth, abs=0.15)


def test_a_hum_is_filtered_out_of_the_part_that_is_learnt():
    recording = sounds.take(sounds.beeps(2000))
    (part,) = isolate(recording + 0.05 * sounds.beep(200, len(recording) / RATE).astype(np.float32))
    power, hz = np.abs(np.fft.rfft(part)) ** 2, np.fft.rfftfreq(len(part), 1 / RATE)
    assert power[hz < 400].sum() < power[abs(hz - 2000) < 200].sum() / 100

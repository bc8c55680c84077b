"""The built-in encoder and detector together, on sounds taught from one take."""

import event_sounds as sounds
import numpy as np
import pytest
from event_sounds import count, hear, stream, take, teach

from earmark.errors import RecordingError
from earmark.kernels.timing import RATE
from earmark.models.events.learning.examples import background_features, take_features
from earmark.models.events.learning.fitting import fit_event
from earmark.models.events.model import ClassSettings


@pytest.fixture(scope="module")
def doorbell():
    return teach(take(sounds.doorbell()))


@pytest.mark.parametrize("make", [sounds.chirp, sounds.doorbell, sounds.tune])
def test_each_occurrence_gives_one_start_and_one_end(make):
    audio, truth = stream([make()] * 20)
    starts, ends = hear(audio, sound=teach(take(make())))
    which = np.searchsorted(truth, [start.at_sample / RATE + 0.5 for start in starts])
    assert len(set(which)) == len(starts) == len(ends) >= 19
    assert np.median([start.at_sample / RATE for start in starts] - truth[which - 1]) == pytest.approx(0, abs=0.4)
    assert np.median([end.duration_samples for end in ends]) / RATE == pytest.approx(len(make()) / RATE, abs=0.8)


@pytest.mark.parametrize("seed", range(3))
def test_two_rings_three_seconds_apart_are_two(doorbell, seed):
    twice = np.concatenate([sounds.doorbell(), sounds.silence(1.5), sounds.doorbell()])
    assert count(doorbell, [twice], seed=seed) == 2


@pytest.mark.parametrize("hz", [900, 2000, 3100])
def test_a_beep_of_another_pitch_does_not_fire(hz):
    detector = teach(take(sounds.beeps(hz)))
    assert count(detector, [sounds.beeps(hz * drift) for drift in (0.997, 1, 1, 1.003)]) == 4
    assert count(detector, [sounds.beeps(hz * ratio) for ratio in (0.5, 0.8, 0.9, 0.94, 1.06, 1.12, 1.25, 2)]) == 0


def test_events_may_overlap(doorbell):
    both = sounds.doorbell()
    both[-len(sounds.beeps(2400)) :] += 0.7 * sounds.beeps(2400)
    starts, ends = hear(stream([both])[0], doorbell=doorbell, oven=teach(take(sounds.beeps(2400))))
    assert sorted(start.name for start in starts) == ["doorbell", "oven"]
    assert max(start.at_sample for start in starts) < min(end.at_sample for end in ends)


@pytest.mark.parametrize("gain_db", [-20, 10])
def test_the_gain_of_the_microphone_changes_nothing(doorbell, gain_db):
    audio, _ = stream([sounds.doorbell(), sounds.beeps(1500)] * 5)
    assert len(hear(audio * np.float32(10 ** (gain_db / 20)), doorbell=doorbell)[0]) == 5


def test_a_long_lead_in_is_not_learnt():
    detector = teach(take(sounds.beeps(1800), lead_s=10))
    rng = np.random.default_rng(0)
    assert count(detector, [sounds.beeps(1800)] * 5) == 5
    assert count(detector, [sounds.hiss(2 * RATE, rng) for _ in range(5)]) == 0


def test_twenty_times_with_no_pause_teaches_the_sound():
    nonstop = sounds.in_a_room(np.tile(sounds.doorbell(), 20), np.random.default_rng(0), -25)[: 30 * RATE]
    detector = teach((nonstop + sounds.hiss(len(nonstop), np.random.default_rng(1))).astype(np.float32))
    assert count(detector, [sounds.doorbell()] * 5) == 5
    assert count(detector, [sounds.doorbell(1.3), sounds.beeps(1000)]) == 0


def test_a_beep_that_is_weaker_than_the_fan_is_learnt_without_it():
    def fan(seconds, seed):
        air = sounds.hiss(seconds * RATE, np.random.default_rng(seed), -30, slope=1.2)
        return air + 0.02 * sounds.beep(120, seconds)

    recording = fan(6, 0)
    recording[2 * RATE :][: len(sounds.beeps(2700))] += 0.01 * sounds.beeps(2700)  # 14 dB under the fan
    detector = teach(recording.astype(np.float32))
    assert count(detector, [sounds.beeps(2700)] * 5) == 5
    assert count(detector, [fan(3, seed) for seed in range(1, 6)]) == 0


@pytest.mark.parametrize("samples", [np.zeros(RATE), sounds.hiss(3 * RATE, np.random.default_rng(0), -60), np.zeros(9)])
def test_an_empty_take_is_refused(samples):
    with pytest.raises(RecordingError, match="silent"):
        teach(samples.astype(np.float32))


def test_a_cooldown_hides_what_starts_during_it(doorbell):
    audio, truth = stream([sounds.doorbell()] * 4)
    starts, ends = hear(audio, doorbell=ClassSettings(doorbell, cooldown_s=5))
    assert [start.at_sample / RATE for start in starts] == pytest.approx(truth[::2], abs=0.5)
    assert len(ends) == 2


def test_sensitivity_trades_misses_for_false_alarms(doorbell):
    played = [sounds.doorbell(pitch) for pitch in np.linspace(1, 1.08, 12)]
    low, usual, high = (count(ClassSettings(doorbell, sensitivity), played) for sensitivity in (0.05, 0.5, 0.95))
    assert low <= usual <= high
    assert low < high


def test_a_counter_example_stops_a_look_alike_and_not_the_sound():
    real, alike = sounds.beeps(2000), sounds.beep(2000, 1.2)
    assert count(ClassSettings(teach(take(real)), 0.8), [alike] * 6) >= 4
    model = teach(take(real), counter_examples=[take(alike, seed=3)])
    for corrected in (ClassSettings(model), ClassSettings(model, 0.8)):
        assert count(corrected, [alike] * 6) <= 1
        assert count(corrected, [real] * 6) == 6


def test_one_sound_starts_only_the_class_that_it_is_more_like():
    short, long = sounds.beeps(2000, 6, gap_s=0.08), sounds.beeps(2000, 3, gap_s=0.45)
    eager = {name: ClassSettings(teach(take(sound)), 0.95) for name, sound in (("short", short), ("long", long))}
    starts, _ = hear(stream([short] * 4)[0], **eager)
    assert [start.name for start in starts] == ["short"] * 4


def test_each_of_many_corrections_is_obeyed():
    pitches = 900 * 1.13 ** np.arange(8)
    takes, wrong = [take(sounds.beeps(hz)) for hz in pitches], [sounds.beep(hz, 1.2) for hz in pitches]
    corrected = ClassSettings(teach(*takes, counter_examples=[take(sound, seed=3) for sound in wrong]), 0.9)
    assert count(corrected, wrong) <= 1
    assert count(corrected, [sounds.beeps(hz) for hz in pitches]) >= 7


def test_a_ring_that_got_into_the_background_does_not_make_it_deaf():
    background = background_features(stream([sounds.doorbell(), sounds.beeps(1200)], seed=5)[0], sounds.builtin())
    takes = [take_features(take(sounds.doorbell(), seed), sounds.builtin()) for seed in range(3)]
    assert count(fit_event(takes, [], [background], sounds.builtin()), [sounds.doorbell()] * 10) == 10

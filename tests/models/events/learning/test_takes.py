"""Which part of an untidy take is learnt. No training code makes these sounds."""

import tracemalloc

import av
import event_sounds as sounds
import numpy as np
import pytest
from field_cases import Field, add, beeps, chime, tone
from helpers.soundscape import at_level

from earmark.audio.decoding import read_recording
from earmark.kernels.timing import RATE
from earmark.models.events.learning.takes import describe, find_parts, isolate


@pytest.fixture(params=range(3))
def field(request):
    return Field(request.param)


def parts_s(samples):
    return np.array(find_parts(np.float32(samples))) / RATE


def near(*spans, within=0.3):
    return pytest.approx(np.array(spans), abs=within)


def energy(samples, low_hz=0, high_hz=8000):
    hz = np.fft.rfftfreq(len(samples), 1 / RATE)
    return 2 * np.sum(np.abs(np.fft.rfft(samples))[(hz >= low_hz) & (hz <= high_hz)] ** 2) / len(samples)


def learnt(samples, part=None):
    return np.concatenate(isolate(np.float32(samples), part))


def knock(field):
    return field.noise(0.15, 90, 900) * np.logspace(0, -2.5, int(0.15 * RATE))


def word(field):
    """Three vowels on a falling pitch."""
    t = np.arange(RATE // 4) / RATE
    vowels = []
    for pitch, formants in ((140, (700, 1200, 2600)), (128, (350, 2100, 2800)), (110, (500, 900, 2500))):
        phase, hz = 2 * np.pi * pitch * (t - 0.25 * t**2), pitch * np.arange(1, 30)
        gains = sum(1 / (1 + ((hz - formant) / 90) ** 2) / k for k, formant in enumerate(formants, 1)) + 0.03
        vowels.append(gains @ np.sin(np.arange(1, 30)[:, None] * phase) * np.hanning(len(t)) ** 0.5)
    return np.concatenate(vowels)


ORDINARY = {
    "knocks": lambda field: np.concatenate([np.pad(knock(field), (0, RATE // 8)) for _ in range(3)]),
    "a slow swell": lambda field: field.noise(2, 500, 5000) * np.hanning(2 * RATE) ** 2,
    "a rustle and a slam": lambda field: np.append(0.3 * field.noise(0.4, 600, 4000), 4 * knock(field)),
    "a chirp": lambda field: sounds.chirp(),
    "a tune with pauses": lambda field: sounds.tune(),
    "a word": word,
    "a hum": lambda field: field.hum(3, 0),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_a_sound_alone_is_kept_whole(field, name):
    sound = field.in_room(ORDINARY[name](field))
    (part,) = isolate(np.float32(add(field.room_tone(len(sound) / RATE + 3), sound, 1.5)))
    assert energy(part) == pytest.approx(energy(sound), rel=0.1)
    assert len(part) < len(sound) + RATE // 2


@pytest.mark.parametrize("lead_s", [0, 10, 100])
def test_any_lead_in(field, lead_s):
    take = add(field.room_tone(lead_s + 4), field.in_room(beeps(1500, 3)), lead_s)
    assert parts_s(take) == near([lead_s, lead_s + 1.7])


def test_each_repeat_is_a_part_and_the_clicks_of_the_button_are_none(field):
    take = field.room_tone(13)
    for at_s in (3, 8):
        add(take, field.in_room(sounds.doorbell()), at_s)
    for at_s in (0.2, 12.8):
        add(take, field.rng.normal(0, 0.2, 80), at_s)
    assert parts_s(take)[:, 0] == pytest.approx([3, 8], abs=0.1)


@pytest.mark.parametrize(
    "make",
    [
        lambda field: add(at_level(field.noise(1, 800, 6000), -25), at_level(field.noise(0.03, 800, 6000), -15), 0.5),
        lambda field: at_level(tone(3100, 5), -20) + field.room_tone(5),
        lambda field: at_level(field.noise(8, 200, 4000), -25) + at_level(tone(410, 8), -30),
        lambda field: at_level(np.tile(tone(2000, 0.3, decay_s=0.3), 20), -25) + field.room_tone(6),
    ],
    ids=["grinder", "tone", "vacuum cleaner", "twenty with no pause"],
)
def test_a_sound_that_fills_the_take_is_not_subtracted_from_itself(field, make):
    take = make(field)
    assert parts_s(take) == near([0, len(take) / RATE], within=0.1)
    assert energy(learnt(take)) == pytest.approx(energy(take), rel=0.1)


@pytest.mark.parametrize("hum_from_s", [0, 1.5], ids=["throughout", "only with the clip"])
def test_a_chime_is_learnt_without_a_louder_hum(field, hum_from_s):
    ring = field.in_room(chime())
    part = learnt(add(add(field.room_tone(8), field.hum(8 - 2.7 * hum_from_s, -22), hum_from_s), ring, 2.5))
    assert energy(part, 450) == pytest.approx(energy(ring), rel=0.25)
    assert energy(part, 0, 400) < energy(part) / 50


def test_weak_beeps_are_preferred_to_the_long_drum_before_them_and_are_what_is_described(field):
    take = add(field.room_tone(20), at_level(field.noise(13, 60, 900), -36), 0)
    for at_s in np.arange(0.3, 12, 0.9):
        add(take, at_level(knock(field), -24), at_s)
    add(take, field.in_room(beeps(3300, 5, (1, 0.1)), -32), 12.5)
    assert parts_s(take) == near([12.5, 15.4])
    assert "tone at 3.3 kHz" in describe(np.float32(take))
    assert "noise around" in describe(np.float32(take), part=(0, 10 * RATE))


def test_a_word_before_the_sound_is_left_out(field):
    take = add(add(field.room_tone(6), field.in_room(word(field), -28), 1), field.in_room(beeps(2505, 3)), 2.8)
    assert parts_s(take) == near([2.8, 4.5])


def test_a_noise_gate_and_automatic_gain_change_little(field):
    take = field.take(beeps(1200, 3))
    level = np.sqrt(np.convolve(take**2, np.hanning(1600) / 800, "same"))
    for treated in (take * (level > 0.004), 0.1 * take / (level + 0.003) ** 0.7):
        assert parts_s(treated) == near([1.5, 3.25], within=0.35)


def test_a_lossy_codec_changes_little(field, tmp_path):
    take = np.float32(field.take(chime()))
    with av.open(tmp_path / "take.ogg", "w") as file:
        stream = file.add_stream("libopus", RATE, layout="mono", bit_rate=12_000)
        frame = av.AudioFrame.from_ndarray(take[None], "flt", "mono")
        frame.sample_rate = RATE
        file.mux(stream.encode(frame) + stream.encode(None))
    assert parts_s(read_recording(tmp_path / "take.ogg")) == near(*parts_s(take))


def test_the_level_changes_nothing(field):
    take = field.take(chime())
    assert parts_s(take / 30) == near(*parts_s(take * 10), within=0.05)


@pytest.mark.parametrize("n_samples", [0, 1, 400, 5 * RATE])
def test_silence_and_an_empty_room_have_no_parts(n_samples):
    for take in (np.zeros(n_samples, np.float32), np.float32(Field(0).room_tone(5)[:n_samples])):
        assert find_parts(take) == isolate(take) == []


@pytest.mark.parametrize("n_samples", [100, 321, 1281])
def test_the_briefest_take_has_its_one_part(n_samples):
    (part,) = isolate(np.float32(tone(2000, 1)[:n_samples]))
    assert np.isfinite(part).all() and part.any()


def test_the_users_own_choice_is_kept_whole_less_the_hum_on_both_sides_of_it(field):
    thump = field.in_room(np.append(knock(field), sounds.chirp()), -22)
    take = add(add(field.hum(9, -45), thump, 2), field.in_room(chime()), 5)
    part = learnt(take, (RATE, 4 * RATE))
    assert len(part) == 3 * RATE
    assert energy(part) == pytest.approx(energy(thump), rel=0.2)
    assert energy(part[: RATE // 2]) < energy(take[: RATE // 2]) / 10
    steady = at_level(field.noise(9), -25)
    assert energy(learnt(steady, (RATE, 4 * RATE))) == pytest.approx(energy(steady) / 3, rel=0.1)


def test_a_sound_of_minutes_is_one_part(field):
    take = add(field.room_tone(125), field.in_room(tone(3100, 120)), 2)
    assert parts_s(take) == near([2, 122.2])


def test_a_take_of_fifteen_minutes_needs_little_memory():
    field = Field(0)
    take = np.tile(np.float32(field.room_tone(30)), 30)
    add(take, field.in_room(beeps(2000)), 500)
    find_parts(take[:RATE])
    tracemalloc.start()
    parts, peak = find_parts(take), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array(parts) / RATE == near([500, 502.3])
    assert peak < 25 * 2**20

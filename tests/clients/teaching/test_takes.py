import numpy as np
import pytest
import soxr
from live_room import stir

from earmark.audio.standing_out import distinct_sounds
from earmark.cli import terminal
from earmark.clients.teaching.capture import record_take
from earmark.clients.teaching.managing import keep_take, with_part
from earmark.clients.teaching.pictures import live_picture, picture
from earmark.clients.teaching.takes import inspect_take
from earmark.evaluation.demo_sounds import doorbell, fan, microwave, quiet_room, rain
from earmark.kernels.timing import FRAME, HOP, RATE


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def room_with(rng, seconds, *sounds):
    """`sounds` are (start_s, samples)."""
    samples = quiet_room(rng, seconds)
    for start_s, sound in sounds:
        samples[round(start_s * RATE) :][: len(sound)] += sound
    return samples


def record(samples, stop=lambda _: False, seconds=None):
    return record_take(
        None, "event", (block for block in np.split(samples, range(HOP, len(samples), HOP))), stop, seconds
    )


def test_a_take_says_where_its_sound_is_and_what_it_is_like(rng):
    take = inspect_take("event", room_with(rng, 7, (4, microwave(rng))))
    assert take.problem is None
    np.testing.assert_allclose(np.array(take.learnt) / RATE, [[4, 4.95]], atol=0.2)
    assert "tone at 2.1 kHz" in take.description
    *_, underline, _ = terminal.spectrogram(take.pcm, take.learnt, 80).plain.splitlines()
    assert underline[9:].index("^") in (39, 40)  # ten columns a second


@pytest.mark.parametrize("kind", ["event", "scene", "background"])
@pytest.mark.parametrize("n_samples", [0, 100, 4 * RATE])
def test_silence_is_rejected(kind, n_samples):
    take = inspect_take(kind, np.zeros(n_samples, np.float32))
    assert "silent" in take.problem
    assert "nothing" in take.description
    assert "^" not in terminal.spectrogram(take.pcm, take.learnt, 80).plain


def test_a_loud_room_is_no_event_unless_the_user_cut_the_recording_so(rng):
    steady = 8 * fan(rng, 5)
    assert "stands out" in inspect_take("event", steady).problem
    assert inspect_take("event", steady, is_file=True).problem is None
    assert inspect_take("event", room_with(rng, 5.5, (0.5, steady))).problem is None


@pytest.mark.parametrize("gain", [1, 30])
@pytest.mark.parametrize("part_s", [(0, 5), (1, 2), (4.9, 5), None])
def test_no_part_makes_the_empty_room_a_take(rng, gain, part_s):
    take = inspect_take("event", gain * quiet_room(rng, 5))
    assert "stands out" in with_part(take, part_s).problem


def test_a_part_must_hold_a_sound_however_faint_beside_another(rng):
    take = inspect_take("event", room_with(rng, 9, (1, doorbell(rng)), (7, microwave(rng) / 30)))
    assert "stands out" in with_part(take, (5, 6.5)).problem
    assert [with_part(take, part_s).problem for part_s in [(1, 2), (1.1, 1.2), (7, 8), (0, 9)]] == [None] * 4
    assert with_part(inspect_take("event", 8 * fan(rng, 5), is_file=True), (1, 2)).problem is None


def test_one_moment_is_kept_once_however_it_is_cut(rng, tmp_path):
    (config := tmp_path / "config.yaml").touch()
    memory = room_with(rng, 12, (2, doorbell(rng)), (8, doorbell(rng)))
    takes = [inspect_take("event", memory[a * HOP : b * HOP], ago_s=9) for a, b in [(0, 20), (3, 22), (27, 48)]]
    (first, _), *others = [keep_take(config, "bell", take) for take in [*takes, with_part(takes[1], (1.2, 2))]]
    assert [(file == first, is_new) for file, is_new in others] == [(True, False), (False, True), (True, False)]


def test_clipping_is_seen_after_resampling_but_a_full_scale_peak_is_fine(rng):
    ring = soxr.resample(room_with(rng, 4, (1, doorbell(rng))), RATE, 48000)
    ring /= np.abs(ring).max()
    assert inspect_take("event", soxr.resample(ring, 48000, RATE)).problem is None
    assert "clipped" in inspect_take("event", soxr.resample((3 * ring).clip(-1, 1), 48000, RATE)).problem


def test_a_scene_needs_some_length(rng):
    assert "too short" in inspect_take("scene", rain(rng, 1)).problem
    assert inspect_take("scene", rain(rng, 10)).problem is None


def test_a_take_waits_past_the_key_press_and_a_pause_then_ends_by_itself(rng):
    click = 0.3 * rng.standard_normal(200).astype(np.float32)
    tune = [(6, microwave(rng)), (8, microwave(rng))]
    take = record(room_with(rng, 30, (0.1, click), *tune, (20, doorbell(rng))))
    assert len(take.pcm) / RATE == pytest.approx(5, abs=0.4)
    np.testing.assert_allclose(np.array(take.learnt) / RATE, [[1, 4]], atol=0.25)


def test_a_stir_of_the_room_neither_ends_a_take_nor_passes_for_a_clear_sound(rng):
    samples = room_with(rng, 15, (2, stir(rng)), (9, doorbell(rng)))
    faint = inspect_take("event", samples[: 5 * RATE])
    assert (faint.problem, faint.is_doubtful, faint.note) == (None, True, "Faint: it may be only the room.")
    take = record(samples)
    assert "tone at" in take.description
    assert len(take.pcm) / RATE == pytest.approx(3.3, abs=0.4)
    assert (take.is_doubtful, take.note) == (False, "")


def test_sounds_are_told_apart_in_a_room_that_never_falls_quiet(rng):
    clock = [(second, 12 * quiet_room(rng, 0.05)) for second in range(90)]
    samples = room_with(rng, 90, *clock, (43.5, microwave(rng) / 4), (49.5, doorbell(rng) / 4))
    sounds = np.array(list(distinct_sounds(samples)))
    clear, rest = sounds[sounds[:, 2] == 0, :2] / RATE, sounds[sounds[:, 2] == 1, :2] / RATE
    np.testing.assert_allclose(clear, [[43, 45], [49, 51.3]], atol=0.4)
    assert (rest[:, 1] - rest[:, 0]).sum() > 85


def test_a_long_tune_is_one_sound(rng):
    t = np.arange(RATE // 3) / RATE
    notes = [np.sin(2 * np.pi * hz * t) * np.exp(-4 * t) for hz in rng.choice([880, 988, 1109, 1319, 1760], 75)]
    tune = np.concatenate([note * rng.uniform(0.02, 0.1) for note in notes])
    ((start, stop, is_faint),) = distinct_sounds(room_with(rng, 58, (30, tune)))
    assert (start / RATE, stop / RATE, is_faint) == pytest.approx((29, 56, False), abs=0.3)


def test_a_take_can_be_stopped_or_given_a_length(rng):
    samples = room_with(rng, 10, (1, doorbell(rng)))
    assert len(record(samples, seconds=7).pcm) == 7 * RATE
    assert len(record(samples, stop=lambda so_far: len(so_far) >= 2 * HOP).pcm) == 2 * HOP


def test_the_meter_shows_level_and_clipping():
    assert terminal.meter(np.full(HOP, 0.01)).plain.count("█") == 16
    assert "-40 dB" in terminal.meter(np.full(HOP, 0.01)).plain
    assert "too loud" in terminal.meter(np.ones(HOP)).plain


def test_live_pictures_join(rng):
    samples = room_with(rng, 2, (0.5, microwave(rng)))[: 81 * FRAME]
    halves = [live_picture(samples[: 41 * FRAME], 2), live_picture(samples[40 * FRAME :], 2)]
    np.testing.assert_array_equal(np.concatenate(halves), live_picture(samples, 2))
    assert live_picture(samples[:0], 2).shape == (0, 64)


def test_a_part_that_the_user_sets_is_what_is_learnt(rng):
    samples = room_with(rng, 9, (1, doorbell(rng)), (6, microwave(rng) / 8))
    take = inspect_take("event", samples, part=(6 * RATE, 7 * RATE))
    assert take.learnt == [take.recording.part] == [(6 * RATE, 7 * RATE)]
    assert take.description.startswith("1.0 s, tone at 2.1 kHz")


def test_a_brief_sound_shows_at_its_place_in_the_picture_of_a_long_take(rng):
    take = inspect_take("background", room_with(rng, 200, (150.2, microwave(rng)[: RATE // 2])))
    assert take.description.startswith("200.0 s")
    assert picture(take.pcm, 200).max(1).argmax() == 150

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from earmark.audio.conditioning import Conditioner
from earmark.evaluation.demo_sounds import doorbell, quiet_room

RATE = 16_000
RNG = np.random.default_rng(0)
ROOM = quiet_room(RNG, 8)
for start in (1, 5):
    RING = doorbell(RNG)
    ROOM[start * RATE : start * RATE + len(RING)] += RING


def hiss(dbfs):
    return np.random.default_rng(1).normal(0, 10 ** (dbfs / 20), len(ROOM)).astype(np.float32)


def condition(*channels, rate=RATE, cuts=(), channel=None):
    conditioner = Conditioner(rate, len(channels), channel)
    parts = [conditioner.push(block) for block in np.split(np.stack(channels, axis=1), sorted(cuts))]
    return np.concatenate([*parts, conditioner.flush()]), " ".join(conditioner.faults)


@pytest.mark.parametrize("n_channels", [1, 2, 6])
def test_healthy_audio_passes_untouched(n_channels):
    mono, faults = condition(*[ROOM] * n_channels)
    assert_array_equal(mono, ROOM)
    assert faults == ""


@pytest.mark.parametrize("bad", [0, 1])
@pytest.mark.parametrize(
    ("channel", "fault"),
    [(hiss(-20), "noisy"), (ROOM + hiss(-30), "noisy")],
    ids=["hiss", "hiss over the sound"],
)
def test_a_bad_channel_is_left_out_and_named(bad, channel, fault):
    mono, faults = condition(*[ROOM, channel] if bad else [channel, ROOM])
    assert_allclose(mono, ROOM, atol=3e-4)
    assert f"Channel {bad + 1} is {fault}" in faults


@pytest.mark.parametrize("empty", [0 * ROOM, hiss(-90)], ids=["zeros", "converter noise"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_lone_i2s_microphone_is_in_order(empty, order):
    mono, faults = condition(*[ROOM - 0.05, empty][::order])
    assert_allclose(mono, ROOM, atol=4e-4)
    assert faults == ""


@pytest.mark.parametrize("gated_s", [0, 0.8])
def test_a_respeakers_processed_channel_is_kept(gated_s):
    playback = np.roll(ROOM - quiet_room(np.random.default_rng(0), 8), 2 * RATE)
    processed = np.where(np.arange(len(ROOM)) < gated_s * RATE, 0, ROOM + hiss(-40))
    mono, faults = condition(processed, *[ROOM / 4 + playback] * 4, playback)
    assert_allclose(mono[2 * RATE :], processed[2 * RATE :], atol=1e-3)
    assert faults == ""


def test_a_chosen_channel_is_heard_whatever_its_health():
    mono, faults = condition(ROOM, hiss(-20), 0 * ROOM, channel=2)
    assert_array_equal(mono, hiss(-20))
    assert faults == ""


def test_an_inverted_pair_is_not_silence():
    mono, faults = condition(ROOM, -ROOM)
    assert_array_equal(mono, ROOM)
    assert "Channel 2 is inverted" in faults


def test_a_sound_after_digital_silence_on_one_channel_is_heard_whole():
    gated = np.pad(RING, RATE)
    assert_array_equal(condition(0 * gated, gated)[0], gated)


def test_a_channel_that_dies_is_replaced():
    dying = np.where(np.arange(len(ROOM)) < 3 * RATE, ROOM, hiss(-95))
    mono, faults = condition(dying, ROOM)
    assert_allclose(mono[4 * RATE :], ROOM[4 * RATE :], atol=3e-4)
    assert "Channel 1 is dead" in faults


@pytest.mark.parametrize("dies_s", [16, 16.5, 17, 17.5])
def test_a_channel_that_dies_after_the_input_has_settled_is_replaced_within_three_seconds(dies_s):
    room = np.tile(ROOM, 3)
    mono, faults = condition(
        np.where(np.arange(len(room)) < dies_s * RATE, room, 0), room, cuts=range(0, len(room), 7001)
    )
    assert_allclose(mono[round((dies_s + 3) * RATE) :], room[round((dies_s + 3) * RATE) :], atol=3e-4)
    assert "Channel 1 is dead" in faults


def test_a_dc_offset_is_removed_from_the_first_sample():
    mono, faults = condition(ROOM + 0.2)
    assert_allclose(mono, ROOM, atol=2e-4)
    assert "DC offset of 0.2" in faults


def test_clipping_is_named():
    assert "clips" in condition((ROOM * 20).clip(-1, 1))[1]


def test_nan_and_infinity_become_silence():
    broken = ROOM.copy()
    broken[[5, 30_000, 30_001]] = np.nan, np.inf, -1e30
    mono, _ = condition(broken, broken, rate=48_000)
    assert np.abs(mono).max() < 1


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000])
def test_resampling_keeps_time_and_level(rate):
    mono, _ = condition(soxr.resample(ROOM, RATE, rate), rate=rate)
    assert len(mono) == len(ROOM)
    assert np.std(mono - ROOM) < 0.01 * np.std(ROOM)


@given(
    n=st.integers(0, len(ROOM)),
    cuts=st.lists(st.integers(0, len(ROOM)), max_size=8),
    rate=st.sampled_from([8000, RATE, 44_100]),
)
def test_block_size_changes_nothing(n, cuts, rate):
    channels = [np.pad(channel, (700, 0))[:n] for channel in (hiss(-20), ROOM + 0.1)]
    assert_array_equal(condition(*channels, rate=rate, cuts=cuts)[0], condition(*channels, rate=rate)[0])

import shutil

import event_sounds as sounds
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from earmark.errors import ConfigError
from earmark.kernels.spectrum import SpectrumStream
from earmark.kernels.timing import RATE, TICK
from earmark.models.events.encoding.front_end import SHORT_FLOOR_HOPS, FrontEnd
from earmark.models.events.encoding.manifest import BUILTIN
from earmark.models.events.encoding.views import Views, ViewStream

AUDIO = sounds.stream([sounds.doorbell(), sounds.chirp()], gap_s=2)[0][: 20 * TICK]
ALL = np.ones(20, bool)


def test_the_weights_and_the_banks_stay_under_twenty_megabytes():
    assert 1e6 < sum(file.stat().st_size for file in BUILTIN.iterdir()) <= 20e6


@settings(max_examples=10)
@given(st.lists(st.integers(1, 19), unique=True), st.lists(st.booleans(), min_size=20, max_size=20))
def test_neither_the_blocks_nor_the_ticks_asked_for_change_the_features(cuts, wanted):
    spectrum, front_end, stream = SpectrumStream(), FrontEnd(), ViewStream(sounds.builtin())
    expected = sounds.builtin().describe(AUDIO, ALL)[1]
    for ticks in np.split(np.arange(20), sorted(cuts)):
        block = AUDIO[ticks[0] * TICK : (ticks[-1] + 1) * TICK]
        stream.push(front_end.push(block, spectrum.push(block)))
        if len(asked := ticks[np.take(wanted, ticks)]):
            assert_array_equal(stream.rows(asked - ticks[0]), expected[asked])


def test_room_tone_is_embedded_only_until_its_floor_is_known():
    """A sound may be on from the first, so those ticks are the only ones that are looked at."""
    ticks, _ = sounds.builtin().describe(sounds.hiss(60 * RATE, np.random.default_rng(0), -45))
    assert len(ticks) <= SHORT_FLOOR_HOPS // 2 + 1 + 3


@pytest.mark.parametrize("before", ["zeros", "a quieter room", "nothing"])
def test_what_came_three_seconds_before_changes_no_embedding(before):
    rng = np.random.default_rng(0)
    audio = sounds.hiss(30 * TICK, rng, -45).astype(np.float32)
    audio[26 * TICK :][: len(sounds.doorbell())] += 0.03 * sounds.doorbell()
    spoilt = audio[20 * TICK * (before == "nothing") :].copy()
    spoilt[: -10 * TICK] *= 0.03 if before == "a quieter room" else 0
    plain, after = (sounds.builtin().describe(x, np.ones(30, bool))[1][-3:] for x in (audio, spoilt))
    assert np.abs(after - plain).max() < 0.02


def test_a_clip_is_nearer_to_its_own_sound_than_to_another():
    rng = np.random.default_rng(0)
    played = [sounds.in_a_room(sound, rng, -25) for sound in (sounds.doorbell(), sounds.doorbell(), sounds.beeps(1500))]
    bell, again, beeps = map(sounds.builtin().embed_clip, played)
    assert bell @ again > 1.5 * bell @ beeps


@pytest.mark.parametrize("name", ["manifest.json", "bert.onnx", "stem.onnx", "bank.npz"])
@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[:50])])
def test_a_damaged_folder_is_named(tmp_path, name, damage):
    shutil.copytree(BUILTIN, tmp_path / "mine")
    damage(tmp_path / "mine" / name)
    with pytest.raises(ConfigError, match=f"mine/{name}"):
        sounds.teach(sounds.take(sounds.doorbell()), views=Views([tmp_path / "mine"]))

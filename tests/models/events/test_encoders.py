import shutil

import event_sounds as sounds
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from earmark.errors import ConfigError
from earmark.kernels.spectrum import SpectrumStream
from earmark.kernels.timing import HOP, RATE
from earmark.models.events.encoders import Encoders, features
from earmark.models.events.hearing import Hearing
from earmark.models.events.manifest import BUILTIN

AUDIO = sounds.stream([sounds.doorbell(), sounds.chirp()], gap_s=2)[0][: 40 * HOP]


def test_the_weights_and_the_bank_stay_under_eight_megabytes():
    assert 1e6 < sum(file.stat().st_size for file in BUILTIN.iterdir()) <= 8e6


@settings(max_examples=10)
@given(st.lists(st.integers(1, 39), unique=True))
def test_blocks_do_not_change_the_features(cuts):
    spectrum, hearing, streams = SpectrumStream(), Hearing(), sounds.builtin().streams()
    blocks = np.split(AUDIO, HOP * np.array(sorted(cuts), int))
    rows = [features(hearing.push(block, spectrum.push(block)), streams) for block in blocks]
    assert_array_equal(np.concatenate(rows), sounds.builtin().describe(AUDIO)[1])


def test_room_tone_is_not_embedded():
    hops, _ = sounds.builtin().describe(sounds.hiss(60 * RATE, np.random.default_rng(0), -45))
    assert (hops > 4 * RATE / HOP).sum() <= 3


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
        sounds.teach(sounds.take(sounds.doorbell()), encoders=Encoders([tmp_path / "mine"]))

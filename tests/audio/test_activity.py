import event_sounds as sounds
import numpy as np
import pytest

from earmark.audio.activity import find_sounds, mel_spectrogram
from earmark.audio.description import describe_pitch
from earmark.kernels.timing import RATE


def test_every_distinct_sound_is_listed():
    audio, starts_s = sounds.stream([sounds.doorbell(), sounds.chirp(), sounds.tune()], gap_s=4)
    assert np.array(find_sounds(audio))[:, 0] / RATE == pytest.approx(starts_s, abs=0.15)


def test_a_lasting_change_of_the_background_is_no_sound():
    rng = np.random.default_rng(0)
    audio = np.concatenate([sounds.hiss(25 * RATE, rng, dbfs) for dbfs in (-60, -40, -60)])
    assert all(stop - start < RATE // 2 for start, stop in find_sounds(np.float32(audio)))


def test_bands_add_up_to_the_mean_square():
    noise = np.random.default_rng(0).normal(0, 0.1, 45 * RATE).astype(np.float32)
    assert mel_spectrogram(noise).sum(1).mean() == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize(
    ("sound", "words"),
    [
        (sounds.beeps(3300), "tone at 3.3 kHz"),
        (sounds.beep(740), "tone at 740 Hz"),
        (sounds.tune(), "tone at 1.3 kHz"),
        (np.random.default_rng(0).standard_normal(10 * RATE), "noise around 4.0 kHz"),
    ],
)
def test_a_sound_is_described_by_its_pitch(sound, words):
    assert describe_pitch(np.float32(sound)) == words

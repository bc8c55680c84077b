import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from earmark.kernels.mel import MelBands
from earmark.kernels.mfcc import MfccStream, log_mel, mfcc, mfcc_of_log_mel
from earmark.kernels.spectrum import power_spectrum


def sweep_in_noise(seconds):
    t = np.arange(round(seconds * 16_000)) / 16_000
    noise = np.random.default_rng(0).normal(0, 0.02, len(t)) * (1.1 + np.sin(9 * t))
    return (noise + 0.3 * np.sin(2 * np.pi * (200 * t + 150 * t * t))).astype(np.float32)


def librosa_mel(samples, n_bands):
    """Our first window is half silence."""
    padded = np.pad(samples, (320, 0))
    return librosa.feature.melspectrogram(y=padded, sr=16_000, n_fft=640, hop_length=320, n_mels=n_bands, center=False)


@pytest.mark.parametrize("n_bands", [40, 60])
def test_log_mel_is_librosas(n_bands):
    samples = sweep_in_noise(2)
    ours = log_mel(power_spectrum(samples), MelBands(n_bands))
    assert_allclose(ours, np.log(librosa_mel(samples, n_bands)).T, atol=1e-3)


@pytest.mark.parametrize("seconds", [0.5, 21.01])
def test_mfcc_and_derivatives_are_librosas(seconds):
    samples = sweep_in_noise(seconds)
    cepstra = librosa.feature.mfcc(S=librosa.power_to_db(librosa_mel(samples, 60), top_db=None), n_mfcc=20)
    deltas = [librosa.feature.delta(cepstra, order=order, mode="nearest") for order in (1, 2)]
    assert_allclose(mfcc(samples, MelBands(60)), np.concatenate([cepstra, *deltas]).T, atol=2e-3)


@given(n_frames=st.integers(0, 40), cuts=st.lists(st.integers(0, 40), max_size=6))
def test_cutting_the_stream_changes_nothing(n_frames, cuts):
    frames = np.random.default_rng(1).normal(size=(n_frames, 60)).astype(np.float32)
    stream = MfccStream(60)
    rows = np.concatenate([*map(stream.push, np.split(frames, sorted(cuts))), stream.flush()])
    assert rows.shape == (n_frames, 60)
    assert_array_equal(rows, mfcc_of_log_mel(frames))


@pytest.mark.parametrize("n_samples", [0, 100, 16_000])
def test_silence_is_finite(n_samples):
    rows = mfcc(np.zeros(n_samples, np.float32), MelBands(60))
    assert rows.shape == (n_samples // 320, 60)
    assert np.isfinite(rows).all()

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from earmark.kernels.filtering import convolve, istft, stft
from earmark.kernels.mel import MelBands
from earmark.kernels.spectrum import WINDOW, SpectrumStream, power_spectrum
from earmark.kernels.timing import FRAME, RATE

AUDIO = np.random.default_rng(0).normal(0, 0.1, 3 * RATE).astype(np.float32)


def test_mel_bands_agree_with_librosa():
    expected = librosa.feature.melspectrogram(
        y=np.pad(AUDIO, (FRAME, 0)), sr=RATE, n_fft=WINDOW, hop_length=FRAME, center=False, n_mels=64, fmin=50
    )
    assert_allclose(MelBands(64, low_hz=50)(power_spectrum(AUDIO)), expected.T, rtol=1e-3)


def test_mel_bands_refuse_another_spectrum():
    with pytest.raises(ValueError, match="bins"):
        MelBands(64)(np.zeros((3, 100), np.float32))


@given(st.lists(st.integers(0, len(AUDIO))))
def test_blocks_do_not_change_the_spectrum(cuts):
    stream = SpectrumStream()
    assert_array_equal(np.concatenate([stream.push(b) for b in np.split(AUDIO, sorted(cuts))]), power_spectrum(AUDIO))


@given(st.integers(1, 3000))
def test_istft_undoes_stft(n):
    assert_allclose(istft(stft(AUDIO[:n], 512), n), AUDIO[:n], atol=1e-6)


@given(st.integers(1, 2000), st.integers(1, 500))
def test_convolve_agrees_with_the_direct_sum(n, m):
    assert_allclose(convolve(AUDIO[:n], AUDIO[-m:]), np.convolve(AUDIO[:n], AUDIO[-m:]), atol=1e-5)

import numpy as np
import pytest

from earmark.kernels.noise_floor import hop_levels
from earmark.kernels.pitch import LOWEST_HZ, STEP, pitch_peaks
from earmark.kernels.spectrum import power_spectrum
from earmark.kernels.timing import HOP, RATE


def peaks(samples):
    return pitch_peaks(hop_levels(power_spectrum(samples))[0])[-1]


@pytest.mark.parametrize("hz", [311, 523, 1987, 3300, 6040])
def test_a_tone_is_placed_to_half_a_per_cent(hz):
    noise = np.random.default_rng(0).normal(0, 0.01, 2 * HOP)
    heights = peaks(np.sin(2 * np.pi * hz * np.arange(2 * HOP) / RATE) + noise) ** 2
    assert LOWEST_HZ * STEP ** (heights @ np.arange(len(heights)) / heights.sum()) == pytest.approx(hz, rel=0.005)


def test_noise_and_silence_have_no_peaks():
    assert peaks(np.random.default_rng(0).normal(0, 0.1, 2 * HOP)).max() < 0.2
    assert not peaks(np.zeros(2 * HOP)).any()

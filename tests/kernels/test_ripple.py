import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from earmark.kernels.ripple import ripples
from earmark.kernels.spectrum import power_spectrum
from earmark.kernels.timing import HOP, RATE

NOISE = np.random.default_rng(0).normal(0, 0.01, 40 * HOP).astype(np.float32)


@pytest.mark.parametrize("hz", [100, 3025, 7000])
def test_a_hum_far_weaker_than_the_noise_stands_out_at_its_own_bin(hz):
    hum = 0.002 * np.sin(2 * np.pi * hz / RATE * np.arange(len(NOISE)))
    assert 75 + 25 * ripples(power_spectrum(NOISE + hum)).mean(0).argmax() == hz


def test_gain_and_tilt_change_nothing():
    power = power_spectrum(NOISE)
    assert_allclose(ripples(power * np.geomspace(10, 1000, 321, dtype=np.float32)), ripples(power), atol=1e-3)


def test_each_hop_stands_alone():
    power = power_spectrum(NOISE)
    assert_array_equal(np.concatenate([ripples(hop) for hop in np.split(power, 40)]), ripples(power))


@pytest.mark.parametrize("value", [0, np.inf, np.nan])
def test_senseless_spectra_have_no_ripples(value):
    assert_allclose(ripples(np.full((12, 321), value, np.float32)), 0, atol=1e-4)

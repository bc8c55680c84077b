import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from earmark.kernels.feature_maps import feature_maps
from earmark.kernels.noise_floor import NoiseFloor, hop_levels
from earmark.kernels.onsets import sounding_hops
from earmark.kernels.timing import HOP_FRAMES


def noise(n_hops, n_bands=64):
    return np.random.default_rng(0).gamma(4, 0.25, (n_hops * HOP_FRAMES, n_bands)).astype(np.float32)


@given(st.lists(st.integers(0, 60)))
def test_the_floor_is_the_minimum_of_the_recent_hops(cuts):
    (levels, whole), floor = hop_levels(noise(60, 4)), NoiseFloor(8, 4)
    blocks = zip(np.split(levels, sorted(cuts)), np.split(whole, sorted(cuts)), strict=True)
    floors = np.concatenate([floor.push(*block) for block in blocks])
    assert_allclose(floors, [levels[max(0, k - 7) : k + 1].min(0) for k in range(60)], rtol=1e-6)


def test_zeros_do_not_lower_the_floor():
    bands = noise(60, 4)
    bands[10 * HOP_FRAMES + 5 : 40 * HOP_FRAMES + 9] = 0
    levels, whole = hop_levels(bands)
    assert np.flatnonzero(~whole).tolist() == list(range(10, 41))
    assert NoiseFloor(8, 4).push(levels, whole).min() > 0.5


def test_gain_cancels_in_the_feature_maps():
    bands, floors = noise(4), np.full((4, 64), 0.6, np.float32)
    bands[20:30, 10] += 300
    soft, loud = (feature_maps(bands * gain, floors * gain, np.zeros(2, np.float32)) for gain in (2**-10, 1))
    assert_allclose(soft, loud, rtol=1e-5)


def test_a_burst_and_a_tone_are_sounding_and_steady_noise_is_not():
    bands = noise(30)
    bands[5 * HOP_FRAMES + 3] *= 8
    bands[9 * HOP_FRAMES : 10 * HOP_FRAMES, 40] += 8
    assert np.flatnonzero(sounding_hops(bands, np.full((30, 64), 0.7, np.float32), 4.5, 6.5)).tolist() == [5, 9]

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from earmark.kernels.contrast import FLOOR_HOPS, NoiseFloor, contrast, hop_means
from earmark.kernels.salience import PITCH_LOW_BIN, pitch_peaks, sounding_hops
from earmark.kernels.spectrum import BINS
from earmark.kernels.timing import HOP_FRAMES


def noise(n_hops, n_bands=64):
    return np.random.default_rng(0).gamma(4, 0.25, (n_hops * HOP_FRAMES, n_bands)).astype(np.float32)


@given(st.lists(st.integers(0, 150)))
def test_the_floor_is_the_minimum_of_the_recent_hops(cuts):
    levels, floor = hop_means(noise(150, 4)), NoiseFloor(np.full(4, np.inf, np.float32))
    floors = np.concatenate([floor.push(block) for block in np.split(levels, sorted(cuts))])
    assert_allclose(floors, [levels[max(0, k + 1 - FLOOR_HOPS) : k + 1].min(0) for k in range(150)], rtol=1e-6)


def test_gain_cancels_in_the_pictures():
    bands, floors = noise(4), np.full((4, 64), 0.6, np.float32)
    bands[20:30, 10] += 300
    assert_allclose(contrast(bands / 1024, floors / 1024, 0)[0], contrast(bands, floors, 0)[0], rtol=1e-5)


def test_a_burst_and_a_tone_are_sounding_and_steady_noise_is_not():
    bands = noise(30)
    bands[5 * HOP_FRAMES + 3] *= 8
    bands[9 * HOP_FRAMES : 10 * HOP_FRAMES, 40] += 8
    pictures, _ = contrast(bands, np.full((30, 64), 0.7, np.float32), 0)
    assert np.flatnonzero(sounding_hops(pictures[0])).tolist() == [5, 9]


def test_a_new_tone_is_a_pitch_peak_and_a_steady_hum_is_not():
    floors = np.ones((1, BINS), np.float32)
    floors[0, 50] = 100
    levels = 1.5 * floors
    levels[0, 120] = 100
    assert (np.flatnonzero(pitch_peaks(levels, floors)) + PITCH_LOW_BIN).tolist() == [120]

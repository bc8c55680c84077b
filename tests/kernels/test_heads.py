import numpy as np
from numpy.testing import assert_allclose

from earmark.kernels.heads import confidences_of
from earmark.kernels.salience import BUSTLE_HOPS, bustle
from earmark.kernels.timing import HOP, HOP_FRAMES


def margins(scores, busy=0.0):
    arrays = [scores], np.zeros(4), [3, 3], [busy]
    (confidences,) = confidences_of(*(np.array(array, np.float32) for array in arrays))
    return np.log(confidences / (1 - confidences))


def test_the_bar_falls_in_a_busy_room_and_when_two_classes_sound():
    assert_allclose(margins([-1, 5, -4, 5]), [-1, -4], rtol=1e-4)
    assert_allclose(margins([-1, 5, -4, 5], busy=0.5), [0.5, -2.5], rtol=1e-4)
    assert_allclose(margins([-1, 5, -2, 5]), [2, 1], rtol=1e-4)


def test_a_veto_holds_in_a_busy_room():
    assert_allclose(margins([4, -2, -4, 5], busy=1), [-2, -1], rtol=1e-4)


def test_lasting_talk_or_clipping_is_bustle_and_a_fresh_fan_half_of_it_and_one_sound_none():
    def at_the_end(heights, level=0.1):
        frames = np.repeat(heights, HOP_FRAMES).astype(np.float32)[:, None]
        samples = np.full(len(heights) * HOP, level, np.float32)
        return bustle(frames, samples, np.ones(len(heights), bool), np.zeros((2, BUSTLE_HOPS), np.float32))[-1, 0]

    assert at_the_end([0.7, 0.6, 0.2, 0.2] * 15) == 1
    assert at_the_end([0.2] * 40 + [0.7, 0.6, 0.2, 0.2] * 5) == 0
    assert at_the_end([0.2] * 40 + [0.7] * 12) == 0.5
    assert at_the_end([0.2] * 40, level=-1) == 1

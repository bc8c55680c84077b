import numpy as np
import pytest
from numpy.testing import assert_allclose

from earmark.kernels.change_points import LASTING_HOPS, MEMORY_HOPS, ChangePoints


def follow(*stretches, floors=None):
    """Each stretch is (axis, n_hops)."""
    rows = np.concatenate([np.eye(3)[[axis] * n_hops] for axis, n_hops in stretches])
    return ChangePoints(3).push(rows, np.zeros((len(rows), 1)) if floors is None else floors[:, None])


def test_a_change_is_reported_once_it_has_lasted():
    reports = follow((0, 100), (1, 100))
    new = reports.fresh
    assert reports.hops[new].tolist() == [100 + LASTING_HOPS - 1]
    assert_allclose(reports.means[new], [[0, 1, 0]])
    assert reports.counts.max() == MEMORY_HOPS


@pytest.mark.parametrize("n_hops", [1, 8, LASTING_HOPS - 1])
def test_a_shorter_sound_starts_no_stay_and_never_outweighs_it(n_hops):
    reports = follow((0, 100), (2, n_hops), (0, 100))
    assert not reports.fresh.any()
    assert reports.means[:, 0].min() > 0.69


def test_no_report_comes_while_it_says_to_wait():
    stays, waits = ChangePoints(3), []
    for axis in [0] * 50 + [1] * 51 + [2] * 50:
        waits.append(stays.hops_to_wait)
        if len(stays.push(np.eye(3)[[axis]], np.zeros((1, 1))).hops):
            assert waits[-1] == 1
    assert np.mean(waits) > 2


@pytest.mark.parametrize(("pauses", "n_new_stays"), [(0, 0), (3, 1)])
def test_a_sound_starts_no_stay_if_it_pauses_down_to_the_old_floor(pauses, n_new_stays):
    floors = np.r_[np.zeros(100), np.resize([5, 5, 5, pauses], 30)]
    assert follow((0, 100), (1, 30), floors=floors).fresh.sum() == n_new_stays

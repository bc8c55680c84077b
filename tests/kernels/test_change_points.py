import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from earmark.kernels.change_points import ChangePoints, window_means

PENALTY, SHORTEST, SHORTEST_OPEN = 2, 8, 6


def noisy(*segments, seed=0):
    """Each segment is (axis, n_rows)."""
    rows = np.concatenate([np.eye(3)[[axis] * n_rows] for axis, n_rows in segments])
    return rows + np.random.default_rng(seed).normal(0, 0.2, rows.shape)


def detector():
    return ChangePoints(3, PENALTY, SHORTEST, SHORTEST_OPEN)


def run_lengths(rows, points=None):
    return (points or detector()).push(rows, np.zeros(len(rows), bool))


@pytest.mark.parametrize("seed", range(3))
def test_run_lengths_are_those_of_the_best_partition(seed):
    rows, costs, expected = noisy((0, 40), (1, 9), (2, 30), (0, 3), (2, 30), seed=seed), [-PENALTY], []
    for stop in range(1, len(rows) + 1):
        by_length = {n: costs[stop - n] + PENALTY + n * rows[stop - n : stop].var(0).sum() for n in range(1, stop + 1)}
        costs.append(min((cost for n, cost in by_length.items() if n >= SHORTEST), default=np.inf))
        expected.append(min(range(SHORTEST_OPEN, stop + 1), key=by_length.get, default=0))
    assert run_lengths(rows).tolist() == expected


def test_a_change_after_a_long_time_is_placed_exactly():
    assert run_lengths(noisy((0, 100_000), (1, 20)))[[99_999, -1]].tolist() == [100_000, 20]


def test_a_restart_forgets_the_past():
    rows = noisy((0, 60))
    assert_array_equal(detector().push(rows, np.arange(60) == 30)[30:], run_lengths(rows[30:]))


@given(cuts=st.lists(st.integers(0, 90), max_size=6))
def test_cutting_the_stream_changes_nothing(cuts):
    rows, points = noisy((0, 40), (1, 20), (2, 30)), detector()
    pieces = [run_lengths(piece, points) for piece in np.split(rows, sorted(cuts))]
    assert_array_equal(np.concatenate(pieces), run_lengths(rows))


def test_window_means_end_at_their_stops():
    rows = np.float32(noisy((0, 9), (1, 9)))
    assert_allclose(
        window_means(rows, np.array([5, 18]), np.array([5, 12])), [rows[:5].mean(0), rows[6:].mean(0)], 1e-5
    )

import librosa
import numpy as np
import pytest
from helpers.dtw import dtw_distance


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_first", "n_second"), [(1, 1), (1, 9), (9, 1), (2, 3), (5, 40), (129, 70), (300, 257)])
def test_distance_is_librosas(n_first, n_second, dtype):
    rng = np.random.default_rng(n_first)
    first, second = (rng.normal(size=(n, 12)).cumsum(0).astype(dtype) - 500 for n in (n_first, n_second))
    expected = librosa.sequence.dtw(first.T, second.T, backtrack=False)[-1, -1]
    assert dtw_distance(first, second) == pytest.approx(expected, rel=1e-4)


def test_stretching_time_costs_nothing():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(50, 4))
    assert dtw_distance(frames, frames.repeat(rng.integers(1, 4, 50), axis=0)) == pytest.approx(0, abs=1e-4)
    assert dtw_distance(frames, frames[::-1]) > 10


@pytest.mark.parametrize("shape", [(0, 3), (4, 2), (3,)])
def test_sequences_that_cannot_be_aligned_are_refused(shape):
    with pytest.raises(ValueError, match="cannot align"):
        dtw_distance(np.zeros(shape), np.zeros((4, 3)))

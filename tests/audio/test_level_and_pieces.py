import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.audio.level import at_level, clipped_share, level_dbfs
from earmark.audio.pieces import pieces
from earmark.kernels.timing import RATE


def test_pauses_do_not_count_towards_a_level():
    tone = np.sin(np.arange(RATE, dtype=np.float32))
    scaled = at_level(np.pad(tone, 3 * RATE), -30)
    assert level_dbfs(scaled[3 * RATE : 4 * RATE]) == pytest.approx(-30, abs=0.01)
    assert scaled.dtype == np.float32


def test_silence_has_a_finite_level_and_stays_silent():
    silence = np.zeros(100, np.float32)
    assert level_dbfs(silence) == level_dbfs(silence[:0]) == -120
    assert not at_level(silence, 0).any()


def test_both_signs_clip():
    assert clipped_share(np.array([0.99, -1, 0.9, 0])) == 0.5


@given(n=st.integers(0, 200), cuts=st.lists(st.integers(0, 200)), size=st.integers(1, 50))
def test_pieces_hold_the_whole_stream_however_it_arrives(n, cuts, size):
    samples = np.arange(n, dtype=np.float32)
    *whole, last = pieces(np.split(samples, sorted(cuts)), size)
    np.testing.assert_array_equal(np.concatenate([*whole, last]), samples)
    assert all(len(piece) == size for piece in whole)
    assert min(n, size) <= len(last) < 2 * size

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from earmark.kernels.texture import TextureStream, textures

FRAMES = np.random.default_rng(0).normal(size=(20 * 12, 45)).astype(np.float32)


def plain_measures(frames):
    """Of the last hop, written from the description."""

    def grouped(values, size=5):
        return values.reshape(*values.shape[:-1], -1, size).mean(-1)

    hop = frames[-12:]
    levels = hop.mean(0)
    bends = np.pad(abs(np.diff(levels, 2)) / 2, 1)
    spreads = [grouped(hop.max(0) - levels), grouped(levels - hop.min(0)), grouped(bends)]
    for n in (1, 2, 4, 8, 16):
        smooth = np.lib.stride_tricks.sliding_window_view(frames, n, axis=0).mean(-1)
        changes = (smooth[n:] - smooth[:-n])[-12:]
        spreads += [abs(grouped(changes)).mean(0), abs(grouped(changes, 15)).mean(0), grouped(abs(changes).mean(0))]
    return np.r_[levels, np.log(np.concatenate(spreads) + 0.05)]


def test_measures_are_as_described():
    assert_allclose(textures(FRAMES)[-1], plain_measures(FRAMES), atol=1e-5)


def test_gain_moves_only_the_levels():
    change = textures(FRAMES + 3) - textures(FRAMES)
    assert_allclose(change[:, :45], 3, atol=1e-4)
    assert_allclose(change[:, 45:], 0, atol=1e-4)


@given(cuts=st.lists(st.integers(0, 20), max_size=6))
def test_cutting_the_stream_changes_nothing(cuts):
    stream = TextureStream(45)
    rows = [stream.push(piece) for piece in np.split(FRAMES, sorted(12 * cut for cut in cuts))]
    assert_array_equal(np.concatenate(rows), textures(FRAMES))


def test_part_of_a_hop_is_refused():
    with pytest.raises(ValueError, match="whole hops"):
        TextureStream(45).push(FRAMES[:13])

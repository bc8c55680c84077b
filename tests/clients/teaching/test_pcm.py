import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from earmark.clients.teaching.pcm import CompressedPcm, to_float
from earmark.kernels.timing import RATE

PCM = np.random.default_rng(0).integers(-(2**15), 2**15, 3 * RATE + 7, np.int16)
POSITIONS = st.integers(0, 4 * RATE) | st.sampled_from([0, RATE, 2 * RATE, len(PCM)])


@given(cuts=st.lists(POSITIONS, max_size=4), start=POSITIONS, stop=POSITIONS)
def test_any_slice_of_compressed_samples_is_exact(cuts, start, stop):
    compressed = CompressedPcm(np.split(to_float(PCM), sorted(cuts)))
    assert len(compressed) == len(PCM)
    assert_array_equal(compressed[start:stop], PCM[start:stop], strict=True)

import os
from contextlib import contextmanager

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from earmark.daemon.sources.ring import Ring


@contextmanager
def both_ends(capacity, max_write):
    """Each frame is its own number, as an int64."""
    descriptors = Ring.descriptors()
    ends = [Ring(*descriptors, 8, capacity, max_write) for _ in range(2)]
    try:
        yield ends
    finally:
        for end, descriptor in zip(ends, descriptors, strict=True):
            end.close()
            os.close(descriptor)


@settings(max_examples=300)
@given(
    capacity=st.integers(1, 40),
    max_write=st.integers(1, 12),
    bursts=st.lists(st.lists(st.integers(0, 50), max_size=4), max_size=20),
)
def test_it_loses_and_repeats_nothing_short_of_overflow(capacity, max_write, bursts):
    with both_ends(capacity, max_write) as (writer, reader):
        n_written = 0
        for burst in bursts:
            for size in burst:
                writer.write(np.arange(n_written, n_written + size, dtype=np.int64).tobytes())
                n_written += size
            dropped, data = reader.read()
            assert dropped == max(0, sum(burst) - capacity)
            assert_array_equal(np.frombuffer(data, np.int64), np.arange(n_written - sum(burst) + dropped, n_written))


def test_frames_that_the_writer_missed_are_counted_once():
    with both_ends(10, 2) as (writer, reader):
        writer.miss(7)
        writer.write(bytes(8))
        assert [reader.read(), reader.read()] == [(7, bytes(8)), (0, b"")]


def test_a_writer_in_another_process_never_tears_a_read():
    n_frames, frames = 400_000, np.arange(400_000, dtype=np.int64).tobytes()
    with both_ends(capacity=64, max_write=16) as (writer, reader):
        if not (pid := os.fork()):
            writer.write(frames)
            os._exit(0)
        position = 0
        while position < n_frames:
            dropped, data = reader.read()
            position += dropped + len(data) // 8
            assert data == frames[8 * position - len(data) : 8 * position]
        assert position == n_frames
        os.waitpid(pid, 0)

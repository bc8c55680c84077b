"""A ring buffer between two processes: one writer that never waits, and one reader that may fall behind."""

import mmap
import os
import struct

from ...store.memory_file import memory_file

_HEADER = struct.Struct("Q")  # frames that the writer itself missed


class Ring:
    """Frames of a fixed size in shared memory. Each side makes its own Ring from the same two descriptors.

    The count of written frames travels through an eventfd. That wakes the reader, and being a system call it
    orders the two sides' memory, which a counter beside the frames would not do on ARM.
    """

    def __init__(self, memory_fd: int, counter_fd: int, frame_bytes: int, capacity: int, max_write: int) -> None:
        self._counter_fd, self._frame_bytes = counter_fd, frame_bytes
        self._capacity, self._max_write = capacity, max_write
        # The spare room holds a write that is under way, and so not yet counted.
        size = _HEADER.size + (capacity + max_write) * frame_bytes
        os.ftruncate(memory_fd, size)
        self._memory = mmap.mmap(memory_fd, size)
        self._frames = memoryview(self._memory)[_HEADER.size :]
        self._written = self._taken = self._missed = 0

    @staticmethod
    def descriptors() -> tuple[int, int]:
        return memory_file("earmark-ring"), os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def write(self, frames: bytes | memoryview) -> None:
        data, step = memoryview(frames).cast("B"), self._max_write * self._frame_bytes
        for first in range(0, len(data), step):
            piece = data[first : first + step]
            head, tail = self._spans(self._written, len(piece) // self._frame_bytes)
            head[:], tail[:] = piece[: len(head)], piece[len(head) :]
            self._written += len(piece) // self._frame_bytes
            os.eventfd_write(self._counter_fd, len(piece) // self._frame_bytes)

    def miss(self, n_frames: int) -> None:
        """The writer's way to add to the reader's count of dropped frames."""
        self._missed += n_frames
        _HEADER.pack_into(self._memory, 0, self._missed)

    def read(self) -> tuple[int, bytes]:
        """How many frames were dropped, and the unread frames that follow them. Never waits."""
        self._count()
        while True:
            n_kept = min(self._written - self._taken, self._capacity)
            data = b"".join(self._spans(self._written - n_kept, n_kept))
            if not self._count():  # or else the writer went on during the copy, and may have overwritten some
                break
        (missed,) = _HEADER.unpack_from(self._memory)
        dropped = self._written - n_kept - self._taken + missed - self._missed
        self._taken, self._missed = self._written, missed
        return dropped, data

    def close(self) -> None:
        self._frames.release()
        self._memory.close()

    def _count(self) -> int:
        try:
            more = os.eventfd_read(self._counter_fd)
        except BlockingIOError:
            return 0
        self._written += more
        return more

    def _spans(self, first: int, n_frames: int) -> tuple[memoryview, memoryview]:
        start = first * self._frame_bytes % len(self._frames)
        head = self._frames[start : start + n_frames * self._frame_bytes]
        return head, self._frames[: n_frames * self._frame_bytes - len(head)]

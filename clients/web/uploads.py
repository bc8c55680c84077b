"""Files on their way from the page, in memory only.

They come in pieces, since the server buffers a whole request before it can check the secret.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flask import abort

from ...store.memory_file import memory_file

PIECE_BYTES = 2**20
LIMIT_BYTES = 128 * 2**20  # of all together: an hour of WAV at 16 kHz

_IDLE_S = 300
_INTERRUPTED = "The upload was interrupted. Try again."


class Uploads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: dict[str, tuple[int, float]] = {}  # descriptor and time of the last piece, by the page's id

    def write(self, upload_id: str, offset: int, piece: bytes) -> None:
        """A piece may be sent again."""
        with self._lock:
            if upload_id not in self._files and not offset:
                self._files[upload_id] = memory_file("upload"), time.monotonic()
            sizes = {key: os.fstat(descriptor).st_size for key, (descriptor, _) in self._files.items()}
            if not 0 <= offset <= sizes.get(upload_id, -1):
                abort(409, _INTERRUPTED)
            if sum(sizes.values()) - sizes[upload_id] + offset + len(piece) > LIMIT_BYTES:
                os.close(self._files.pop(upload_id)[0])
                abort(413, f"The uploads under way are over the limit of {LIMIT_BYTES // 2**20} MiB. Try again later.")
            descriptor, _ = self._files[upload_id]
            os.pwrite(descriptor, piece, offset)
            self._files[upload_id] = descriptor, time.monotonic()

    @contextmanager
    def finished(self, upload_id: str) -> Iterator[Path]:
        """A path from which the file can be read, until it is freed on leaving."""
        with self._lock:
            if upload_id not in self._files:
                abort(409, _INTERRUPTED)
            descriptor, _ = self._files.pop(upload_id)
        try:
            yield Path(f"/proc/self/fd/{descriptor}")
        finally:
            os.close(descriptor)

    def forget_old(self) -> None:
        with self._lock:
            for key in [key for key, (_, used) in self._files.items() if time.monotonic() - used > _IDLE_S]:
                os.close(self._files.pop(key)[0])

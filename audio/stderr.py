"""ALSA and LiteRT write to standard error themselves, and have no switch for it that Python can reach."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCK = threading.RLock()  # or a second thread would save the muted descriptor, and restore that for good


@contextmanager
def muted_stderr() -> Iterator[None]:
    with _LOCK:
        saved = os.dup(2)
        try:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)

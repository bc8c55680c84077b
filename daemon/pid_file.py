"""A pid file that is locked for as long as its process lives, so that none is ever stale."""

import fcntl
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..errors import EarmarkError


class AlreadyRunning(EarmarkError):
    """Another process holds the lock."""


class PidFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        try:
            while not self._lock():
                self._file.close()
        except BlockingIOError:
            with self._file:
                pid = self._file.read(20).decode(errors="replace").strip()
            raise AlreadyRunning(
                f"earmark is already running, as process {pid}, and its endpoint is in use. "
                "Stop it first, or apply changes with `earmark reload`."
            ) from None
        except OSError as error:
            raise EarmarkError(f"Cannot write {self.path}: {error.strerror}. Check its folder.") from None
        with suppress(OSError):  # it may be the other account's
            if self.path.parent.stat().st_mode & stat.S_ISGID:  # after a kill, another account of the group needs it
                os.fchmod(self._file.fileno(), 0o660)
        with suppress(OSError):  # on a full card the lock still holds
            self._file.truncate(0)
            self._file.write(b"%d\n" % os.getpid())
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self.path.unlink()
        self._file.close()

    def _lock(self) -> bool:
        """False if the last holder removed the file just as it was opened."""
        self._file = os.fdopen(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644), "r+b", 0)
        fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.fstat(self._file.fileno()).st_nlink > 0

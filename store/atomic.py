"""Writing files so that a power cut or a full card leaves either the old one or the new one."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


def make_folder(folder: Path) -> None:
    """Create it and its parents. Inside a setgid folder they are open to the group, whatever the umask."""
    if folder.is_dir():
        return
    make_folder(folder.parent)
    folder.mkdir(exist_ok=True)
    if _is_shared(folder.parent):
        folder.chmod(stat.S_IMODE(folder.parent.stat().st_mode))
    _sync_folder(folder.parent)


def write_atomically(
    path: Path, data: bytes, *, mode: int | None = None, overwrite: bool = True, replacing: bytes | None = None
) -> None:
    """Write the whole file or nothing, making its folder. Raises OSError; FileExistsError if it may not overwrite.

    With no `mode`, a replaced file keeps its own, and a new one in a setgid folder is open to the group.
    With `replacing`, it overwrites only that content, so an edit that somebody saved meanwhile is not lost.
    """
    path = path.resolve()  # replace a link's target, not the link
    make_folder(path.parent)
    old = path.stat() if path.exists() else None
    if mode is None and old:
        mode = stat.S_IMODE(old.st_mode)
    elif mode is None and _is_shared(path.parent):
        mode = 0o660
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else mode)
        with os.fdopen(descriptor, "wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if old:
                with suppress(PermissionError):  # only root may, and only root needs to
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if replacing is not None and path.read_bytes() != replacing:
            raise FileExistsError(errno.EEXIST, "It was changed meanwhile", str(path))
        (os.replace if overwrite else os.link)(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _is_shared(folder: Path) -> bool:
    return bool(folder.stat().st_mode & stat.S_ISGID)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
